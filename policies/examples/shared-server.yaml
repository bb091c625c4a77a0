# A machine that people share with CI jobs, which start with: agentguard run --as "ci job" -- COMMAND
tags:
  ci job: {}

lists:
  company:
    - "*.corp.example:443"
    - 10.20.0.0/16:5432
  agent hosts: [model apis, company]
  customer data:
    include: [/srv/exports, "**/*.dump"]
    except: [/srv/exports/samples]

rules:
  - agents may not connect outside agent hosts
  - ci jobs may not connect outside company
  - agents and ci jobs may not connect to control sockets
  - agents, browsers and ci jobs may not read or write credential files
  - ci jobs may not read agent logins
  - browsers may not connect to private networks

  - rule: agents and browsers may not read or write customer data
    when: '!("support" in groups)'
    because: Customer data is for the support group.
