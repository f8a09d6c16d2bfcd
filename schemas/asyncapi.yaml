# Written by `make schemas`.
asyncapi: 3.0.0
info:
  title: spiralwatch
  version: 0.1.0
  description: The worker's topics, under their default names. A record is one JSON object.
defaultContentType: application/json
servers:
  local:
    host: localhost:9092
    protocol: kafka
channels:
  agent_events:
    address: agent.events
    description: Agents' events. Key each by its session_id.
    messages:
      control:
        $ref: '#/components/messages/control'
      iteration:
        $ref: '#/components/messages/iteration'
      message:
        $ref: '#/components/messages/message'
      session_end:
        $ref: '#/components/messages/session_end'
      session_start:
        $ref: '#/components/messages/session_start'
      tool_action:
        $ref: '#/components/messages/tool_action'
    bindings:
      kafka:
        topic: agent.events
        partitions: 12
  agent_iterations:
    address: agent.iterations
    description: Forwarded to agent.events.
    messages:
      iteration:
        $ref: '#/components/messages/iteration'
      message:
        $ref: '#/components/messages/message'
      session_end:
        $ref: '#/components/messages/session_end'
      session_start:
        $ref: '#/components/messages/session_start'
      tool_action:
        $ref: '#/components/messages/tool_action'
    bindings:
      kafka:
        topic: agent.iterations
        partitions: 12
  agent_tool_actions:
    address: agent.tool-actions
    description: Forwarded to agent.events.
    messages:
      iteration:
        $ref: '#/components/messages/iteration'
      message:
        $ref: '#/components/messages/message'
      session_end:
        $ref: '#/components/messages/session_end'
      session_start:
        $ref: '#/components/messages/session_start'
      tool_action:
        $ref: '#/components/messages/tool_action'
    bindings:
      kafka:
        topic: agent.tool-actions
        partitions: 12
  spiralwatch_alerts:
    address: spiralwatch.alerts
    description: Spirals, and their ends.
    messages:
      spiral_cleared:
        $ref: '#/components/messages/spiral_cleared'
      spiral_critical:
        $ref: '#/components/messages/spiral_critical'
      spiral_warning:
        $ref: '#/components/messages/spiral_warning'
    bindings:
      kafka:
        topic: spiralwatch.alerts
        partitions: 12
  spiralwatch_advice:
    address: spiralwatch.advice
    description: Every other signal.
    messages:
      advice:
        $ref: '#/components/messages/advice'
      spiral_check_passed:
        $ref: '#/components/messages/spiral_check_passed'
    bindings:
      kafka:
        topic: spiralwatch.advice
        partitions: 12
  spiralwatch_dead_letters:
    address: spiralwatch.dead-letters
    description: Records that were refused, and why.
    messages:
      dead_letter:
        $ref: '#/components/messages/dead_letter'
    bindings:
      kafka:
        topic: spiralwatch.dead-letters
        partitions: 12
operations:
  receive_agent_events:
    action: receive
    channel:
      $ref: '#/channels/agent_events'
    bindings:
      kafka:
        groupId:
          type: string
          default: spiralwatch
  receive_agent_iterations:
    action: receive
    channel:
      $ref: '#/channels/agent_iterations'
    bindings:
      kafka:
        groupId:
          type: string
          default: spiralwatch
  receive_agent_tool_actions:
    action: receive
    channel:
      $ref: '#/channels/agent_tool_actions'
    bindings:
      kafka:
        groupId:
          type: string
          default: spiralwatch
  send_spiralwatch_alerts:
    action: send
    channel:
      $ref: '#/channels/spiralwatch_alerts'
  send_spiralwatch_advice:
    action: send
    channel:
      $ref: '#/channels/spiralwatch_advice'
  send_spiralwatch_dead_letters:
    action: send
    channel:
      $ref: '#/channels/spiralwatch_dead_letters'
components:
  messages:
    control:
      name: control
      payload:
        allOf:
        - $ref: '#/components/schemas/Control'
        - properties:
            type:
              const: control
      bindings:
        kafka:
          key:
            type: string
            description: The session_id, in UTF-8.
      examples:
      - payload:
          type: control
          session_id: run-42
          event_id: e2
          command: halt
          by: on-call
    iteration:
      name: iteration
      payload:
        allOf:
        - $ref: '#/components/schemas/Iteration'
        - properties:
            type:
              const: iteration
      bindings:
        kafka:
          key:
            type: string
            description: The session_id, in UTF-8.
      examples:
      - payload:
          type: iteration
          session_id: write-docs-12
          event_id: e2
          time: '2026-01-05T09:13:47.996000Z'
          agent: builder
          iteration: 1
          files_modified:
          - docs/refunds.md
          checklist_score: 0.4
          time_spent_ms: 247135.0
    message:
      name: message
      payload:
        allOf:
        - $ref: '#/components/schemas/Message'
        - properties:
            type:
              const: message
      bindings:
        kafka:
          key:
            type: string
            description: The session_id, in UTF-8.
      examples:
      - payload:
          type: message
          session_id: fix-flake-11
          event_id: e21
          time: '2026-01-05T09:19:23.072000Z'
          agent: coder
          role: assistant
          text: All 48 tests pass now.
    session_end:
      name: session_end
      payload:
        allOf:
        - $ref: '#/components/schemas/SessionEnd'
        - properties:
            type:
              const: session_end
      bindings:
        kafka:
          key:
            type: string
            description: The session_id, in UTF-8.
      examples:
      - payload:
          type: session_end
          session_id: roll-out-5
          event_id: e16
          time: '2026-01-05T09:10:37.211000Z'
          agent: deployer
    session_start:
      name: session_start
      payload:
        allOf:
        - $ref: '#/components/schemas/SessionStart'
        - properties:
            type:
              const: session_start
      bindings:
        kafka:
          key:
            type: string
            description: The session_id, in UTF-8.
      examples:
      - payload:
          type: session_start
          session_id: roll-out-5
          event_id: e1
          time: '2026-01-05T09:01:12.612000Z'
          agent: deployer
          labels:
            team: growth
          task: Roll out the checkout service
    tool_action:
      name: tool_action
      payload:
        allOf:
        - $ref: '#/components/schemas/ToolAction'
        - properties:
            type:
              const: tool_action
      bindings:
        kafka:
          key:
            type: string
            description: The session_id, in UTF-8.
      examples:
      - payload:
          type: tool_action
          session_id: roll-out-5
          event_id: e2
          time: '2026-01-05T09:01:41.376000Z'
          agent: deployer
          tool: start_rollout
          args:
            service: checkout
          result: rollout accepted
          success: true
          duration_ms: 885.0
          tokens: 8769
          cost_usd: 0.035076
    advice:
      name: advice
      payload:
        allOf:
        - $ref: '#/components/schemas/Advice'
        - properties:
            type:
              const: advice
      bindings:
        kafka:
          key:
            type: string
            description: The session_id, in UTF-8.
      examples:
      - payload:
          type: advice
          signal_id: a067ce239d50662376cdaebce0bf2222
          session_id: run-42
          event_id: e2
          agent: null
          labels: {}
          time: null
          mode: advise
          policy_digest: 07da20d47c5eef76
          schema_version: 1
          message: An operator has halted this session. No further work is wanted until an operator says to continue.
          reason: operator
          action: halt
          options: []
          details:
            command: halt
            by: on-call
            commitment_level: 0
            constraints: []
            halted: true
    spiral_check_passed:
      name: spiral_check_passed
      payload:
        allOf:
        - $ref: '#/components/schemas/CheckPassed'
        - properties:
            type:
              const: spiral_check_passed
      bindings:
        kafka:
          key:
            type: string
            description: The session_id, in UTF-8.
      examples:
      - payload:
          type: spiral_check_passed
          signal_id: c9b61dd1c1b16260df6a479d89e2b060
          session_id: write-docs-12
          event_id: e2
          agent: builder
          labels:
            team: payments
          time: '2026-01-05T09:13:47.996000Z'
          mode: advise
          policy_digest: 07da20d47c5eef76
          schema_version: 1
          message: Iteration 1 shows no sign of a spiral.
          iteration: 1
    spiral_cleared:
      name: spiral_cleared
      payload:
        allOf:
        - $ref: '#/components/schemas/SpiralCleared'
        - properties:
            type:
              const: spiral_cleared
      bindings:
        kafka:
          key:
            type: string
            description: The session_id, in UTF-8.
      examples:
      - payload:
          type: spiral_cleared
          signal_id: cc68dcd425deff7024f3a3fd3dd928ac
          session_id: find-source-4
          event_id: e19
          agent: researcher
          labels:
            team: platform
          time: '2026-01-05T09:12:53.866000Z'
          mode: advise
          policy_digest: 07da20d47c5eef76
          schema_version: 1
          message: 'The spiral is over: the session has ended.'
          episode_id: c18e4a702a11561d
          reason: ended
          wasted:
            steps: 14
            time_ms: 377481
            tokens: 82352
            cost_usd: 0.329408
    spiral_critical:
      name: spiral_critical
      payload:
        allOf:
        - $ref: '#/components/schemas/Alert'
        - properties:
            type:
              const: spiral_critical
      bindings:
        kafka:
          key:
            type: string
            description: The session_id, in UTF-8.
      examples:
      - payload:
          type: spiral_critical
          signal_id: 5e8bc6c8a8aaee7e74b2089550019560
          session_id: find-source-4
          event_id: e14
          agent: researcher
          labels:
            team: platform
          time: '2026-01-05T09:10:35.973000Z'
          mode: advise
          policy_digest: 07da20d47c5eef76
          schema_version: 1
          message: '`open_page {"url":"https://journal.example/survey"}` gave the same result 5 times. The last
            10 calls go round a cycle of 2 with the same results, most recently `open_page {"url":"https://journal.example/survey"}`.
            8 of the last 8 calls brought nothing new, most recently `open_page {"url":"https://journal.example/survey"}`.
            Ways forward: try a different approach, read the error closely, finish if the task is really done, or
            give up and say why.'
          episode_id: c18e4a702a11561d
          step: 13
          patterns:
          - pattern: REPEATED_ACTION
            severity: critical
            summary: '`open_page {"url":"https://journal.example/survey"}` gave the same result 5 times.'
            evidence:
              tool: open_page
              args: '{"url":"https://journal.example/survey"}'
              result: Abstract only. See the publisher's site.
              count: 5
              failed: false
          - pattern: CYCLE
            severity: critical
            summary: The last 10 calls go round a cycle of 2 with the same results, most recently `open_page {"url":"https://journal.example/survey"}`.
            evidence:
              tool: open_page
              args: '{"url":"https://journal.example/survey"}'
              result: Abstract only. See the publisher's site.
              length: 2
              count: 10
          - pattern: STAGNATION
            severity: critical
            summary: 8 of the last 8 calls brought nothing new, most recently `open_page {"url":"https://journal.example/survey"}`.
            evidence:
              tool: open_page
              args: '{"url":"https://journal.example/survey"}'
              result: Abstract only. See the publisher's site.
              count: 8
              score: 8.0
              kinds:
                repeat: 8
          recommendation:
            action: escalate
            rationale: The agent is unlikely to get out by itself; a person should decide.
            constraints:
            - Do not run this sequence of calls again.
            - Do not go back over what has already been read or tried.
            - Do not make this call again until something has changed.
            - Work on unfinished items only.
            options:
            - continue
            - accept
            - skip
            - halt
          commitment_level: 3
          commitment_delta: 2
          pattern_counts:
            CYCLE: 2
            REPEATED_ACTION: 1
            STAGNATION: 1
          recent_steps:
          - step: 1
            tool: web_search
            args: '{"query":"tidal power output Europe"}'
            result: 8 articles on tidal power output in Europe
            failed: false
            call_id: d19714a6
          - step: 2
            tool: web_search
            args: '{"query":"tidal power output Asia"}'
            result: 8 articles on tidal power output in Asia
            failed: false
            call_id: 484b3a58
          - step: 3
            tool: web_search
            args: '{"query":"tidal power output Africa"}'
            result: 8 articles on tidal power output in Africa
            failed: false
            call_id: f67e1555
          - step: 4
            tool: web_search
            args: '{"query":"tidal power output raw data"}'
            result: 1. Annual survey (journal.example/survey)
            failed: false
            call_id: 12e6f39c
          - step: 5
            tool: open_page
            args: '{"url":"https://journal.example/survey"}'
            result: Abstract only. See the publisher's site.
            failed: false
            call_id: 759554cd
          - step: 6
            tool: web_search
            args: '{"query":"tidal power output raw data"}'
            result: 1. Annual survey (journal.example/survey)
            failed: false
            call_id: 12e6f39c
          - step: 7
            tool: open_page
            args: '{"url":"https://journal.example/survey"}'
            result: Abstract only. See the publisher's site.
            failed: false
            call_id: 759554cd
          - step: 8
            tool: web_search
            args: '{"query":"tidal power output raw data"}'
            result: 1. Annual survey (journal.example/survey)
            failed: false
            call_id: 12e6f39c
          - step: 9
            tool: open_page
            args: '{"url":"https://journal.example/survey"}'
            result: Abstract only. See the publisher's site.
            failed: false
            call_id: 759554cd
          - step: 10
            tool: web_search
            args: '{"query":"tidal power output raw data"}'
            result: 1. Annual survey (journal.example/survey)
            failed: false
            call_id: 12e6f39c
          - step: 11
            tool: open_page
            args: '{"url":"https://journal.example/survey"}'
            result: Abstract only. See the publisher's site.
            failed: false
            call_id: 759554cd
          - step: 12
            tool: web_search
            args: '{"query":"tidal power output raw data"}'
            result: 1. Annual survey (journal.example/survey)
            failed: false
            call_id: 12e6f39c
          - step: 13
            tool: open_page
            args: '{"url":"https://journal.example/survey"}'
            result: Abstract only. See the publisher's site.
            failed: false
            call_id: 759554cd
          wasted:
            steps: 10
            time_ms: 262575
            tokens: 61985
            cost_usd: 0.24794
    spiral_warning:
      name: spiral_warning
      payload:
        allOf:
        - $ref: '#/components/schemas/Alert'
        - properties:
            type:
              const: spiral_warning
      bindings:
        kafka:
          key:
            type: string
            description: The session_id, in UTF-8.
      examples:
      - payload:
          type: spiral_warning
          signal_id: 4218c7231016c4354c5a515bd091c8a6
          session_id: find-source-4
          event_id: e9
          agent: researcher
          labels:
            team: platform
          time: '2026-01-05T09:07:54.331000Z'
          mode: advise
          policy_digest: 07da20d47c5eef76
          schema_version: 1
          message: 'The last 5 calls go round a cycle of 2 with the same results, most recently `web_search {"query":"tidal
            power output raw data"}`. Ways forward: try a different approach, read the error closely, finish if
            the task is really done, or give up and say why.'
          episode_id: c18e4a702a11561d
          step: 8
          patterns:
          - pattern: CYCLE
            severity: warning
            summary: The last 5 calls go round a cycle of 2 with the same results, most recently `web_search {"query":"tidal
              power output raw data"}`.
            evidence:
              tool: web_search
              args: '{"query":"tidal power output raw data"}'
              result: 1. Annual survey (journal.example/survey)
              length: 2
              count: 5
          recommendation:
            action: constrain
            rationale: The agent may get out by itself if it keeps to the constraints.
            constraints:
            - Do not run this sequence of calls again.
            options: []
          commitment_level: 1
          commitment_delta: 1
          pattern_counts:
            CYCLE: 1
          recent_steps:
          - step: 1
            tool: web_search
            args: '{"query":"tidal power output Europe"}'
            result: 8 articles on tidal power output in Europe
            failed: false
            call_id: d19714a6
          - step: 2
            tool: web_search
            args: '{"query":"tidal power output Asia"}'
            result: 8 articles on tidal power output in Asia
            failed: false
            call_id: 484b3a58
          - step: 3
            tool: web_search
            args: '{"query":"tidal power output Africa"}'
            result: 8 articles on tidal power output in Africa
            failed: false
            call_id: f67e1555
          - step: 4
            tool: web_search
            args: '{"query":"tidal power output raw data"}'
            result: 1. Annual survey (journal.example/survey)
            failed: false
            call_id: 12e6f39c
          - step: 5
            tool: open_page
            args: '{"url":"https://journal.example/survey"}'
            result: Abstract only. See the publisher's site.
            failed: false
            call_id: 759554cd
          - step: 6
            tool: web_search
            args: '{"query":"tidal power output raw data"}'
            result: 1. Annual survey (journal.example/survey)
            failed: false
            call_id: 12e6f39c
          - step: 7
            tool: open_page
            args: '{"url":"https://journal.example/survey"}'
            result: Abstract only. See the publisher's site.
            failed: false
            call_id: 759554cd
          - step: 8
            tool: web_search
            args: '{"query":"tidal power output raw data"}'
            result: 1. Annual survey (journal.example/survey)
            failed: false
            call_id: 12e6f39c
          wasted:
            steps: 5
            time_ms: 100933
            tokens: 28237
            cost_usd: 0.112948
    dead_letter:
      name: dead_letter
      payload:
        $ref: '#/components/schemas/DeadLetter'
      examples:
      - payload:
          origin:
            topic: agent.events
            partition: 4
            offset: 1207
          reason: invalid_field
          field: checklist_score
          message: 'checklist_score: should be less than or equal to 1 (got 80)'
          excerpt: '{"type": "iteration", "session_id": "run-42", "iteration": 3, "checklist_score": 80}'
          schema_version: 1
  schemas:
    Control:
      description: An operator's command.
      properties:
        type:
          const: control
          type: string
        session_id:
          description: One run of one agent. It is also the Kafka key.
          maxLength: 512
          minLength: 1
          type: string
        event_id:
          anyOf:
          - maxLength: 512
            type: string
          - type: 'null'
          default: null
          description: An id seen among the session's last 256 marks a redelivery, which counts once.
        time:
          anyOf:
          - format: date-time
            type: string
          - type: number
          - type: 'null'
          default: null
          description: RFC 3339, or Unix seconds or milliseconds. A time with no zone is taken as UTC.
        agent:
          anyOf:
          - maxLength: 256
            type: string
          - type: 'null'
          default: null
          description: The kind of agent, not the instance. Stays with the session.
        profile:
          anyOf:
          - maxLength: 256
            type: string
          - type: 'null'
          default: null
          description: The named set of thresholds to judge by. Stays with the session.
        labels:
          anyOf:
          - additionalProperties:
              maxLength: 512
              type: string
            maxProperties: 16
            propertyNames:
              maxLength: 64
            type: object
          - type: 'null'
          default: null
          description: Up to 16 short strings, such as a team or a link to the run. They stay with the session.
        command:
          enum:
          - continue
          - accept
          - skip
          - halt
          type: string
        by:
          anyOf:
          - maxLength: 256
            type: string
          - type: 'null'
          default: null
      required:
      - type
      - session_id
      - command
      title: Control
      type: object
    Iteration:
      description: One pass of an agent's outer loop.
      properties:
        type:
          const: iteration
          type: string
        session_id:
          description: One run of one agent. It is also the Kafka key.
          maxLength: 512
          minLength: 1
          type: string
        event_id:
          anyOf:
          - maxLength: 512
            type: string
          - type: 'null'
          default: null
          description: An id seen among the session's last 256 marks a redelivery, which counts once.
        time:
          anyOf:
          - format: date-time
            type: string
          - type: number
          - type: 'null'
          default: null
          description: RFC 3339, or Unix seconds or milliseconds. A time with no zone is taken as UTC.
        agent:
          anyOf:
          - maxLength: 256
            type: string
          - type: 'null'
          default: null
          description: The kind of agent, not the instance. Stays with the session.
        profile:
          anyOf:
          - maxLength: 256
            type: string
          - type: 'null'
          default: null
          description: The named set of thresholds to judge by. Stays with the session.
        labels:
          anyOf:
          - additionalProperties:
              maxLength: 512
              type: string
            maxProperties: 16
            propertyNames:
              maxLength: 64
            type: object
          - type: 'null'
          default: null
          description: Up to 16 short strings, such as a team or a link to the run. They stay with the session.
        iteration:
          maximum: 1000000000000
          minimum: 0
          type: integer
        files_modified:
          anyOf:
          - items:
              maxLength: 4096
              type: string
            maxItems: 20000
            type: array
          - type: 'null'
          default: null
        checklist_score:
          anyOf:
          - maximum: 1
            minimum: 0
            type: number
          - type: 'null'
          default: null
          description: The share of the checklist that is done, from 0 to 1.
        checklist_total:
          anyOf:
          - maximum: 1000000000000
            minimum: 0
            type: integer
          - type: 'null'
          default: null
          description: The number of items on the checklist.
        time_spent_ms:
          anyOf:
          - maximum: 1000000000000.0
            minimum: 0
            type: number
          - type: 'null'
          default: null
        success:
          anyOf:
          - type: boolean
          - type: 'null'
          default: null
          description: False when the iteration never ran. It is then not judged.
        scope_baseline:
          anyOf:
          - items:
              maxLength: 4096
              type: string
            maxItems: 20000
            type: array
          - type: 'null'
          default: null
          description: The paths, folders or globs that may be modified. The last one given stays in force.
        file_hashes:
          anyOf:
          - additionalProperties:
              anyOf:
              - type: string
              - type: 'null'
            maxProperties: 20000
            propertyNames:
              maxLength: 4096
            type: object
          - type: 'null'
          default: null
          description: Path to content digest.
      required:
      - type
      - session_id
      - iteration
      title: Iteration
      type: object
    Message:
      description: Words to or from the agent.
      properties:
        type:
          const: message
          type: string
        session_id:
          description: One run of one agent. It is also the Kafka key.
          maxLength: 512
          minLength: 1
          type: string
        event_id:
          anyOf:
          - maxLength: 512
            type: string
          - type: 'null'
          default: null
          description: An id seen among the session's last 256 marks a redelivery, which counts once.
        time:
          anyOf:
          - format: date-time
            type: string
          - type: number
          - type: 'null'
          default: null
          description: RFC 3339, or Unix seconds or milliseconds. A time with no zone is taken as UTC.
        agent:
          anyOf:
          - maxLength: 256
            type: string
          - type: 'null'
          default: null
          description: The kind of agent, not the instance. Stays with the session.
        profile:
          anyOf:
          - maxLength: 256
            type: string
          - type: 'null'
          default: null
          description: The named set of thresholds to judge by. Stays with the session.
        labels:
          anyOf:
          - additionalProperties:
              maxLength: 512
              type: string
            maxProperties: 16
            propertyNames:
              maxLength: 64
            type: object
          - type: 'null'
          default: null
          description: Up to 16 short strings, such as a team or a link to the run. They stay with the session.
        role:
          description: '`user` is a person, `assistant` the agent itself, `agent` another agent, `system` all else.'
          enum:
          - user
          - assistant
          - agent
          - system
          type: string
        text:
          anyOf:
          - type: string
          - type: 'null'
          default: null
        sender:
          anyOf:
          - maxLength: 256
            type: string
          - type: 'null'
          default: null
        choice:
          anyOf:
          - maximum: 1000000
            minimum: 1
            type: integer
          - type: 'null'
          default: null
          description: The option picked, from 1.
        tags:
          anyOf:
          - items:
              maxLength: 256
              type: string
            maxItems: 32
            type: array
          - type: 'null'
          default: null
        tokens:
          anyOf:
          - maximum: 1000000000000
            minimum: 0
            type: integer
          - type: 'null'
          default: null
        cost_usd:
          anyOf:
          - maximum: 1000000000000.0
            minimum: 0
            type: number
          - type: 'null'
          default: null
      required:
      - type
      - session_id
      - role
      title: Message
      type: object
    SessionEnd:
      description: Ends the session and any open episode.
      properties:
        type:
          const: session_end
          type: string
        session_id:
          description: One run of one agent. It is also the Kafka key.
          maxLength: 512
          minLength: 1
          type: string
        event_id:
          anyOf:
          - maxLength: 512
            type: string
          - type: 'null'
          default: null
          description: An id seen among the session's last 256 marks a redelivery, which counts once.
        time:
          anyOf:
          - format: date-time
            type: string
          - type: number
          - type: 'null'
          default: null
          description: RFC 3339, or Unix seconds or milliseconds. A time with no zone is taken as UTC.
        agent:
          anyOf:
          - maxLength: 256
            type: string
          - type: 'null'
          default: null
          description: The kind of agent, not the instance. Stays with the session.
        profile:
          anyOf:
          - maxLength: 256
            type: string
          - type: 'null'
          default: null
          description: The named set of thresholds to judge by. Stays with the session.
        labels:
          anyOf:
          - additionalProperties:
              maxLength: 512
              type: string
            maxProperties: 16
            propertyNames:
              maxLength: 64
            type: object
          - type: 'null'
          default: null
          description: Up to 16 short strings, such as a team or a link to the run. They stay with the session.
        outcome:
          anyOf:
          - type: string
          - type: 'null'
          default: null
      required:
      - type
      - session_id
      title: SessionEnd
      type: object
    SessionStart:
      description: 'Optional: a session starts with its first event of any type.'
      properties:
        type:
          const: session_start
          type: string
        session_id:
          description: One run of one agent. It is also the Kafka key.
          maxLength: 512
          minLength: 1
          type: string
        event_id:
          anyOf:
          - maxLength: 512
            type: string
          - type: 'null'
          default: null
          description: An id seen among the session's last 256 marks a redelivery, which counts once.
        time:
          anyOf:
          - format: date-time
            type: string
          - type: number
          - type: 'null'
          default: null
          description: RFC 3339, or Unix seconds or milliseconds. A time with no zone is taken as UTC.
        agent:
          anyOf:
          - maxLength: 256
            type: string
          - type: 'null'
          default: null
          description: The kind of agent, not the instance. Stays with the session.
        profile:
          anyOf:
          - maxLength: 256
            type: string
          - type: 'null'
          default: null
          description: The named set of thresholds to judge by. Stays with the session.
        labels:
          anyOf:
          - additionalProperties:
              maxLength: 512
              type: string
            maxProperties: 16
            propertyNames:
              maxLength: 64
            type: object
          - type: 'null'
          default: null
          description: Up to 16 short strings, such as a team or a link to the run. They stay with the session.
        task:
          anyOf:
          - type: string
          - type: 'null'
          default: null
        scope_baseline:
          anyOf:
          - items:
              maxLength: 4096
              type: string
            maxItems: 20000
            type: array
          - type: 'null'
          default: null
      required:
      - type
      - session_id
      title: SessionStart
      type: object
    ToolAction:
      description: One finished tool call.
      properties:
        type:
          const: tool_action
          type: string
        session_id:
          description: One run of one agent. It is also the Kafka key.
          maxLength: 512
          minLength: 1
          type: string
        event_id:
          anyOf:
          - maxLength: 512
            type: string
          - type: 'null'
          default: null
          description: An id seen among the session's last 256 marks a redelivery, which counts once.
        time:
          anyOf:
          - format: date-time
            type: string
          - type: number
          - type: 'null'
          default: null
          description: RFC 3339, or Unix seconds or milliseconds. A time with no zone is taken as UTC.
        agent:
          anyOf:
          - maxLength: 256
            type: string
          - type: 'null'
          default: null
          description: The kind of agent, not the instance. Stays with the session.
        profile:
          anyOf:
          - maxLength: 256
            type: string
          - type: 'null'
          default: null
          description: The named set of thresholds to judge by. Stays with the session.
        labels:
          anyOf:
          - additionalProperties:
              maxLength: 512
              type: string
            maxProperties: 16
            propertyNames:
              maxLength: 64
            type: object
          - type: 'null'
          default: null
          description: Up to 16 short strings, such as a team or a link to the run. They stay with the session.
        tool:
          maxLength: 256
          type: string
        args:
          default: null
        result:
          default: null
        success:
          anyOf:
          - type: boolean
          - type: 'null'
          default: null
          description: Inferred from the result when unknown.
        args_hash:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          description: The sender's own digest, in place of `args`.
        result_hash:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          description: The sender's own digest, in place of `result`.
        batch_id:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          description: Shared by calls that were issued together.
        duration_ms:
          anyOf:
          - maximum: 1000000000000.0
            minimum: 0
            type: number
          - type: 'null'
          default: null
        tokens:
          anyOf:
          - maximum: 1000000000000
            minimum: 0
            type: integer
          - type: 'null'
          default: null
        cost_usd:
          anyOf:
          - maximum: 1000000000000.0
            minimum: 0
            type: number
          - type: 'null'
          default: null
      required:
      - type
      - session_id
      - tool
      title: ToolAction
      type: object
    Advice:
      description: Something that the agent should hear, short of an alert.
      properties:
        type:
          const: advice
          type: string
        signal_id:
          description: The same for the same events, wherever and however often they are processed.
          type: string
        session_id:
          type: string
        event_id:
          anyOf:
          - type: string
          - type: 'null'
          description: Of the event that caused the signal.
        agent:
          anyOf:
          - type: string
          - type: 'null'
        labels:
          additionalProperties:
            type: string
          type: object
        time:
          anyOf:
          - format: date-time
            type: string
          - type: 'null'
          description: The causing event's own time, if it had one.
        mode:
          description: Under `observe` the signal should reach neither the agent nor a pager.
          enum:
          - observe
          - advise
          - enforce
          type: string
        policy_digest:
          type: string
        schema_version:
          default: 1
          type: integer
        message:
          description: A few sentences fit for a person or for the agent's prompt. It never quotes a tool's result.
          type: string
        reason:
          type: string
        action:
          type: string
        options:
          items:
            type: string
          type: array
        details:
          additionalProperties: true
          type: object
      required:
      - type
      - signal_id
      - session_id
      - event_id
      - agent
      - labels
      - time
      - mode
      - policy_digest
      - schema_version
      - message
      - reason
      - action
      - options
      - details
      title: Advice
      type: object
    Alert:
      description: A session is going round in circles.
      properties:
        type:
          enum:
          - spiral_warning
          - spiral_critical
          type: string
        signal_id:
          description: The same for the same events, wherever and however often they are processed.
          type: string
        session_id:
          type: string
        event_id:
          anyOf:
          - type: string
          - type: 'null'
          description: Of the event that caused the signal.
        agent:
          anyOf:
          - type: string
          - type: 'null'
        labels:
          additionalProperties:
            type: string
          type: object
        time:
          anyOf:
          - format: date-time
            type: string
          - type: 'null'
          description: The causing event's own time, if it had one.
        mode:
          description: Under `observe` the signal should reach neither the agent nor a pager.
          enum:
          - observe
          - advise
          - enforce
          type: string
        policy_digest:
          type: string
        schema_version:
          default: 1
          type: integer
        message:
          description: A few sentences fit for a person or for the agent's prompt. It never quotes a tool's result.
          type: string
        episode_id:
          anyOf:
          - type: string
          - type: 'null'
          description: Shared by the alerts of one spiral and by its `spiral_cleared`. Null for an alert that stands
            alone.
        step:
          description: The number of the tool call or iteration at which the alert was raised.
          type: integer
        patterns:
          items:
            $ref: '#/components/schemas/PatternMatch'
          type: array
        recommendation:
          $ref: '#/components/schemas/Recommendation'
        commitment_level:
          description: From 0 (free) to 5 (take the work as it stands), this alert included.
          type: integer
        commitment_delta:
          type: integer
        pattern_counts:
          additionalProperties:
            type: integer
          description: How many of the session's alerts have named each pattern.
          type: object
        recent_steps:
          items:
            $ref: '#/components/schemas/RecentStep'
          type: array
        wasted:
          $ref: '#/components/schemas/Wasted'
      required:
      - type
      - signal_id
      - session_id
      - event_id
      - agent
      - labels
      - time
      - mode
      - policy_digest
      - schema_version
      - message
      - episode_id
      - step
      - patterns
      - recommendation
      - commitment_level
      - commitment_delta
      - pattern_counts
      - recent_steps
      - wasted
      title: Alert
      type: object
    CheckPassed:
      description: An iteration showed no pattern.
      properties:
        type:
          const: spiral_check_passed
          type: string
        signal_id:
          description: The same for the same events, wherever and however often they are processed.
          type: string
        session_id:
          type: string
        event_id:
          anyOf:
          - type: string
          - type: 'null'
          description: Of the event that caused the signal.
        agent:
          anyOf:
          - type: string
          - type: 'null'
        labels:
          additionalProperties:
            type: string
          type: object
        time:
          anyOf:
          - format: date-time
            type: string
          - type: 'null'
          description: The causing event's own time, if it had one.
        mode:
          description: Under `observe` the signal should reach neither the agent nor a pager.
          enum:
          - observe
          - advise
          - enforce
          type: string
        policy_digest:
          type: string
        schema_version:
          default: 1
          type: integer
        message:
          description: A few sentences fit for a person or for the agent's prompt. It never quotes a tool's result.
          type: string
        iteration:
          type: integer
      required:
      - type
      - signal_id
      - session_id
      - event_id
      - agent
      - labels
      - time
      - mode
      - policy_digest
      - schema_version
      - message
      - iteration
      title: CheckPassed
      type: object
    PatternMatch:
      description: One pattern that holds, and why.
      properties:
        pattern:
          type: string
        severity:
          enum:
          - warning
          - critical
          type: string
        summary:
          description: One factual sentence.
          type: string
        evidence:
          additionalProperties: true
          type: object
      required:
      - pattern
      - severity
      - summary
      - evidence
      title: PatternMatch
      type: object
    RecentStep:
      description: A tool call or an iteration, cut short and with secrets masked.
      properties:
        step:
          description: Counts the session's tool calls from 1, or is the iteration's number.
          type: integer
        tool:
          description: The tool's name, or `iteration`.
          type: string
        args:
          anyOf:
          - type: string
          - type: 'null'
        result:
          anyOf:
          - type: string
          - type: 'null'
        failed:
          type: boolean
        call_id:
          anyOf:
          - type: string
          - type: 'null'
          description: Equal for equal calls, so that a loop shows even with excerpts turned off.
      required:
      - step
      - tool
      - args
      - result
      - failed
      - call_id
      title: RecentStep
      type: object
    Recommendation:
      properties:
        action:
          enum:
          - continue
          - constrain
          - escalate
          - force_complete
          - halt
          type: string
        rationale:
          type: string
        constraints:
          description: What the agent should hold to from here on.
          items:
            type: string
          type: array
        options:
          description: The answers open to an operator. Empty unless the alert is escalated.
          items:
            type: string
          type: array
      required:
      - action
      - rationale
      - constraints
      - options
      title: Recommendation
      type: object
    SpiralCleared:
      description: An episode is over.
      properties:
        type:
          const: spiral_cleared
          type: string
        signal_id:
          description: The same for the same events, wherever and however often they are processed.
          type: string
        session_id:
          type: string
        event_id:
          anyOf:
          - type: string
          - type: 'null'
          description: Of the event that caused the signal.
        agent:
          anyOf:
          - type: string
          - type: 'null'
        labels:
          additionalProperties:
            type: string
          type: object
        time:
          anyOf:
          - format: date-time
            type: string
          - type: 'null'
          description: The causing event's own time, if it had one.
        mode:
          description: Under `observe` the signal should reach neither the agent nor a pager.
          enum:
          - observe
          - advise
          - enforce
          type: string
        policy_digest:
          type: string
        schema_version:
          default: 1
          type: integer
        message:
          description: A few sentences fit for a person or for the agent's prompt. It never quotes a tool's result.
          type: string
        episode_id:
          type: string
        reason:
          enum:
          - recovered
          - user_turn
          - operator
          - ended
          - expired
          type: string
        wasted:
          $ref: '#/components/schemas/Wasted'
          description: The episode's total.
      required:
      - type
      - signal_id
      - session_id
      - event_id
      - agent
      - labels
      - time
      - mode
      - policy_digest
      - schema_version
      - message
      - episode_id
      - reason
      - wasted
      title: SpiralCleared
      type: object
    Wasted:
      description: What has been spent since the spiral began.
      properties:
        steps:
          default: 0
          type: integer
        time_ms:
          default: 0
          type: integer
        tokens:
          default: 0
          type: integer
        cost_usd:
          default: 0.0
          type: number
      required:
      - steps
      - time_ms
      - tokens
      - cost_usd
      title: Wasted
      type: object
    Origin:
      properties:
        topic:
          type: string
        partition:
          type: integer
        offset:
          type: integer
      required:
      - topic
      - partition
      - offset
      title: Origin
      type: object
    DeadLetter:
      description: A refused record. The record itself is still at its origin.
      properties:
        origin:
          $ref: '#/components/schemas/Origin'
        reason:
          description: A short code, such as `invalid_field`.
          type: string
        field:
          anyOf:
          - type: string
          - type: 'null'
          description: The field at fault, if one is.
        message:
          type: string
        excerpt:
          anyOf:
          - type: string
          - type: 'null'
          description: The start of the record with secrets masked. Null when the policy turns excerpts off.
        schema_version:
          default: 1
          type: integer
      required:
      - origin
      - reason
      - field
      - message
      - excerpt
      - schema_version
      title: spiralwatch dead letter
      type: object
