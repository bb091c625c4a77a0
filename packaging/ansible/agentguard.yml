# ansible-playbook -i INVENTORY agentguard.yml -e agentguard_deb=/path/to/agentguard_0.1.0-1_amd64.deb
- name: Hold AI agents to a policy
  hosts: all
  become: true
  gather_facts: false
  vars:
    agentguard_policy: policy.yaml

  tasks:
    - name: Copy the package
      ansible.builtin.copy:
        src: "{{ agentguard_deb }}"
        dest: /var/cache/agentguard.deb
        owner: root
        mode: "0644"

    - name: Install or upgrade it
      ansible.builtin.apt:
        deb: /var/cache/agentguard.deb

    # No limited agent can write under /etc/agentguard, even as root.
    - name: Copy the policy, if it is valid
      ansible.builtin.copy:
        src: "{{ agentguard_policy }}"
        dest: /etc/agentguard/
        owner: root
        mode: "0644"
        directory_mode: "0755"
        validate: agentguard check %s

    - name: Apply it
      ansible.builtin.command:
        argv: [agentguard, apply, --yes, --json, "/etc/agentguard/{{ agentguard_policy | basename }}"]
      register: agentguard_apply
      changed_when: agentguard_apply.rc == 0 and (agentguard_apply.stdout | from_json).changed
