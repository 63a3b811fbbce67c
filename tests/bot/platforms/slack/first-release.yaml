# `pinard setup slack` prints a link that creates the app from this. Installing it gives SLACK_BOT_TOKEN.
# SLACK_APP_TOKEN is an app-level token with the connections:write scope, which a manifest cannot request.
display_information:
  name: Pinard
  description: Run coding agents from Slack
  background_color: "#5c1a33"
features:
  app_home:
    home_tab_enabled: true
    messages_tab_enabled: true
    messages_tab_read_only_enabled: false
  bot_user:
    display_name: pinard
    always_online: false
  slash_commands:
    - command: /pinard
      description: Start and steer coding agents
      usage_hint: spawn PROJECT TASK | status | help
      should_escape: true # so that commands and messages arrive in the same encoding
oauth_config:
  scopes:
    bot:
      - app_mentions:read # @pinard
      - channels:history # read thread replies, and catch up on missed ones
      - groups:history
      - im:history
      - channels:read # check that the bot was invited
      - groups:read
      - im:read
      - chat:write # post, edit, and answer privately
      - commands # /pinard
      - files:read # pass attachments to the agent
      - files:write # upload long answers and diffs
      - reactions:write # receipts
      - users:read # people's names
settings:
  event_subscriptions:
    bot_events:
      - app_home_opened
      - app_mention
      - message.channels
      - message.groups
      - message.im
  interactivity:
    is_enabled: true
  socket_mode_enabled: true
  org_deploy_enabled: false
  token_rotation_enabled: false
