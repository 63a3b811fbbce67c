# `pinard setup slack` prints a link that creates the app from this. Installing it gives SLACK_BOT_TOKEN.
# SLACK_APP_TOKEN is an app-level token with the connections:write scope, which a manifest cannot request.
display_information:
  name: Pinard
  description: Run coding agents from Slack
  background_color: "#5c1a33"
features:
  # Slack lets no guest use an agent app. If guests need Pinard, leave out agent_view and assistant:write.
  agent_view:
    agent_description: Mention Pinard under a bug report. A coding agent starts on it, and comes back with a change to merge.
  app_home:
    home_tab_enabled: true
    messages_tab_enabled: true
    messages_tab_read_only_enabled: false
  bot_user:
    display_name: pinard
    always_online: false
  shortcuts:
    - name: Start an agent on this
      type: message
      callback_id: start
      description: Give this message and its thread to a coding agent
  slash_commands:
    - command: /pinard
      description: Start and steer coding agents
      usage_hint: spawn PROJECT TASK | status | help
      should_escape: true # so that commands and messages arrive in the same encoding
oauth_config:
  scopes:
    bot:
      - app_mentions:read # @pinard
      - assistant:write # Slack's own status and stop button
      - channels:history # read threads and alerts, and catch up on missed replies
      - groups:history
      - im:history
      - mpim:history
      - channels:read # check that the bot was invited, and who can read a linked message
      - groups:read
      - im:read
      - mpim:read
      - chat:write # post, edit, and answer privately
      - commands # /pinard
      - files:read # pass attachments to the agent
      - files:write # upload long answers, diffs and screenshots
      - reactions:write # receipts
      - users:read # people's names
settings:
  event_subscriptions:
    bot_events:
      - agent_session_stopped
      - app_home_opened
      - app_mention
      - message.channels
      - message.groups
      - message.im
      - message.mpim
  interactivity:
    is_enabled: true
  socket_mode_enabled: true
  org_deploy_enabled: false
  token_rotation_enabled: false
