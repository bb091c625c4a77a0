upstreams: [{ url: "https://*.amazonaws.com" }]
env:
  AWS_ACCESS_KEY_ID: "{key}"
  # The gateway signs each request anew, so the client may sign with any text.
  AWS_SECRET_ACCESS_KEY: held-by-agentguard
  AWS_CONFIG_FILE: /dev/null
  AWS_SHARED_CREDENTIALS_FILE: /dev/null
  # The CLI would keep a session's id in ~/.aws.
  AWS_CLI_SESSION_ID_DISABLED: "true"
unset: [AWS_SESSION_TOKEN, AWS_SECURITY_TOKEN, AWS_PROFILE, AWS_DEFAULT_PROFILE]
import: { command: [aws, configure, export-credentials] }
# What there is, and its logs and metrics, but no stored data. No bucket is listed: anyone can own one, and
# read in its log what was asked of it.
read:
  - sts:GetCallerIdentity
  - GET s3.amazonaws.com/
  - GET s3.*.amazonaws.com/
  - ec2:Describe*
  - autoscaling:Describe*
  - elasticloadbalancing:Describe*
  - rds:Describe*
  - ecs:Describe*
  - ecs:List*
  - ecr:Describe*
  - ecr:List*
  - cloudformation:Describe*
  - cloudformation:List*
  - dynamodb:Describe*
  - dynamodb:List*
  - sqs:List*
  - sns:List*
  - iam:List*
  - logs:Describe*
  - logs:GetLogEvents
  - logs:FilterLogEvents
  - monitoring:Describe*
  - monitoring:List*
  - monitoring:GetMetric*
# An instance's start-up script often holds a password.
except:
  [
    ec2:DescribeInstanceAttribute,
    ec2:DescribeLaunchTemplateVersions,
    autoscaling:DescribeLaunchConfigurations,
  ]
