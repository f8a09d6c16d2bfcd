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
      exploration:
        $ref: '#/components/messages/exploration'
      iteration:
        $ref: '#/components/messages/iteration'
      message:
        $ref: '#/components/messages/message'
      planning:
        $ref: '#/components/messages/planning'
      session_end:
        $ref: '#/components/messages/session_end'
      session_start:
        $ref: '#/components/messages/session_start'
      stage:
        $ref: '#/components/messages/stage'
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
      exploration:
        $ref: '#/components/messages/exploration'
      iteration:
        $ref: '#/components/messages/iteration'
      message:
        $ref: '#/components/messages/message'
      planning:
        $ref: '#/components/messages/planning'
      session_end:
        $ref: '#/components/messages/session_end'
      session_start:
        $ref: '#/components/messages/session_start'
      stage:
        $ref: '#/components/messages/stage'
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
      exploration:
        $ref: '#/components/messages/exploration'
      iteration:
        $ref: '#/components/messages/iteration'
      message:
        $ref: '#/components/messages/message'
      planning:
        $ref: '#/components/messages/planning'
      session_end:
        $ref: '#/components/messages/session_end'
      session_start:
        $ref: '#/components/messages/session_start'
      stage:
        $ref: '#/components/messages/stage'
      tool_action:
        $ref: '#/components/messages/tool_action'
    bindings:
      kafka:
        topic: agent.tool-actions
        partitions: 12
  spiralwatch_policy:
    address: spiralwatch.policy
    description: Operators' changes. Each has a key of its own.
    messages:
      policy_change:
        $ref: '#/components/messages/policy_change'
    bindings:
      kafka:
        topic: spiralwatch.policy
        partitions: 12
  spiralwatch_alerts:
    address: spiralwatch.alerts
    description: Loops, and their ends.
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
      checkpoint_plan:
        $ref: '#/components/messages/checkpoint_plan'
      checkpoint_required:
        $ref: '#/components/messages/checkpoint_required'
      converge:
        $ref: '#/components/messages/converge'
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
  spiralwatch_status:
    address: spiralwatch.status
    description: Compacted, by session_id. Heartbeats have an empty key.
    messages:
      status:
        $ref: '#/components/messages/status'
      heartbeat:
        $ref: '#/components/messages/heartbeat'
    bindings:
      kafka:
        topic: spiralwatch.status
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
  receive_spiralwatch_policy:
    action: receive
    channel:
      $ref: '#/channels/spiralwatch_policy'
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
  send_spiralwatch_status:
    action: send
    channel:
      $ref: '#/channels/spiralwatch_status'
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
    exploration:
      name: exploration
      payload:
        allOf:
        - $ref: '#/components/schemas/Exploration'
        - properties:
            type:
              const: exploration
      bindings:
        kafka:
          key:
            type: string
            description: The session_id, in UTF-8.
      examples:
      - payload:
          type: exploration
          session_id: brainstorm-13
          event_id: e2
          time: '2026-01-05T09:10:15.477000Z'
          agent: researcher
          mode: association
          node: catalog
          depth: 1
          concepts:
          - catalog parse
          - catalog cancel
          - catalog retry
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
          session_id: plan-rollout-14
          event_id: e3
          time: '2026-01-05T09:09:27.832000Z'
          agent: planner
          role: user
          text: Better, but could you also cover accounts?
    planning:
      name: planning
      payload:
        allOf:
        - $ref: '#/components/schemas/Planning'
        - properties:
            type:
              const: planning
      bindings:
        kafka:
          key:
            type: string
            description: The session_id, in UTF-8.
      examples:
      - payload:
          type: planning
          session_id: plan-rollout-14
          event_id: e2
          time: '2026-01-05T09:08:43.043000Z'
          agent: planner
          activity: revision
          section: rollout
          phase: draft
          content: First parse the accounts tables. Then parse the accounts jobs, one team at a time.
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
    stage:
      name: stage
      payload:
        allOf:
        - $ref: '#/components/schemas/Stage'
        - properties:
            type:
              const: stage
      bindings:
        kafka:
          key:
            type: string
            description: The session_id, in UTF-8.
      examples:
      - payload:
          type: stage
          session_id: review-papers-15
          event_id: e2
          time: '2026-01-05T09:09:31.188000Z'
          agent: researcher
          stage: '1'
          status: completed
          measures:
            reviews: 5.0
            convergence: 2.0
            sections: 4.0
            largest_section_share: 0.3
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
          signal_id: 9c927553befd4b3faf0059f8a80333e3
          session_id: review-papers-15
          event_id: e3
          agent: researcher
          labels:
            team: payments
          time: '2026-01-05T09:10:11.392000Z'
          mode: advise
          policy_digest: ee5c323b4982fd5e
          schema_version: 1
          message: A person has approved stage 1.
          reason: operator
          action: approve
          options: []
          details:
            command: approve
            halted: false
            held: false
            spoken: true
            by: user
            stage: null
    checkpoint_plan:
      name: checkpoint_plan
      payload:
        allOf:
        - $ref: '#/components/schemas/CheckpointPlan'
        - properties:
            type:
              const: checkpoint_plan
      bindings:
        kafka:
          key:
            type: string
            description: The session_id, in UTF-8.
      examples:
      - payload:
          type: checkpoint_plan
          signal_id: 191eb504d7091188d949a97bc9956aac
          session_id: review-papers-15
          event_id: e1
          agent: researcher
          labels:
            team: payments
          time: '2026-01-05T09:09:01.344000Z'
          mode: advise
          policy_digest: ee5c323b4982fd5e
          schema_version: 1
          message: The tier of this literature_review is medium. A person approves after stage 1, 3.
          pipeline: literature_review
          tier: medium
          confidence: 1.0
          rationale: The scope scores 3 (items 1, themes 1, maturity 1). The stakes are medium.
          checkpoints:
          - '1'
          - '3'
          gates:
          - 6c
          options:
          - accept_plan
          - add_checkpoint
          - remove_checkpoint
          - full_auto
          history: []
    checkpoint_required:
      name: checkpoint_required
      payload:
        allOf:
        - $ref: '#/components/schemas/CheckpointRequired'
        - properties:
            type:
              const: checkpoint_required
      bindings:
        kafka:
          key:
            type: string
            description: The session_id, in UTF-8.
      examples:
      - payload:
          type: checkpoint_required
          signal_id: 345dd0c0938a54fac774e7a2653ea30f
          session_id: review-papers-15
          event_id: e2
          agent: researcher
          labels:
            team: payments
          time: '2026-01-05T09:09:31.188000Z'
          mode: advise
          policy_digest: ee5c323b4982fd5e
          schema_version: 1
          message: Stage 1 is complete. A person must approve the scope before a later stage starts.
          stage: '1'
          purpose: the scope
    converge:
      name: converge
      payload:
        allOf:
        - $ref: '#/components/schemas/Converge'
        - properties:
            type:
              const: converge
      bindings:
        kafka:
          key:
            type: string
            description: The session_id, in UTF-8.
      examples:
      - payload:
          type: converge
          signal_id: 7b73541ac922691372bd29e706759595
          session_id: brainstorm-13
          event_id: e4
          agent: researcher
          labels:
            team: growth
          time: '2026-01-05T09:11:35.378000Z'
          mode: advise
          policy_digest: ee5c323b4982fd5e
          schema_version: 1
          message: 'An insight has been reached. So far in association: steps 3, depth 3, concepts 9, insights 1.
            Test the insight, and act on it.'
          exploration_mode: association
          reason: insight
          summary: 'An insight has been reached. So far in association: steps 3, depth 3, concepts 9, insights 1.'
          concepts:
          - catalog parse
          - catalog cancel
          - catalog retry
          - shipping split
          - shipping audit
          - shipping validate
          - billing archive
          - billing export
          - billing split
          insights:
          - This explains why billing is slow.
          path:
          - catalog
          - shipping
          - billing
          unexplored: []
          depths_not_reached:
          - 4
          questions: []
          next_steps:
          - Test the insight, and act on it.
          log:
          - step: 1
            node: catalog
            depth: 1
            new_concepts:
            - catalog parse
            - catalog cancel
            - catalog retry
            new_count: 3
            insights: 0
          - step: 2
            node: shipping
            depth: 2
            new_concepts:
            - shipping split
            - shipping audit
            - shipping validate
            new_count: 3
            insights: 0
          - step: 3
            node: billing
            depth: 3
            new_concepts:
            - billing archive
            - billing export
            - billing split
            new_count: 3
            insights: 1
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
          policy_digest: ee5c323b4982fd5e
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
          policy_digest: ee5c323b4982fd5e
          schema_version: 1
          message: 'The spiral is over: the session has ended.'
          episode_id: c18e4a702a11561d
          reason: ended
          wasted:
            steps: 14
            time_ms: 377481
            tokens: 82352
            cost_usd: 0.329408
            unpriced_tokens: 0
          silence: false
          group: null
          overlap:
            steps: 0
            time_ms: 0
            tokens: 0
            cost_usd: 0.0
            unpriced_tokens: 0
          false_alarm: false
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
          policy_digest: ee5c323b4982fd5e
          schema_version: 1
          message: '`open_page {"url":"https://journal.example/survey"}` gave the same result 5 times. The last
            10 calls go round a cycle of 2 with the same results, most recently `open_page {"url":"https://journal.example/survey"}`.
            8 of the last 8 calls made no progress, most recently `open_page {"url":"https://journal.example/survey"}`:
            8 repeated a call and its result. Ways forward: try a different approach, finish if the task is really
            done, or give up and say why.'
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
            summary: '8 of the last 8 calls made no progress, most recently `open_page {"url":"https://journal.example/survey"}`:
              8 repeated a call and its result.'
            evidence:
              tool: open_page
              args: '{"url":"https://journal.example/survey"}'
              result: Abstract only. See the publisher's site.
              count: 8
              score: 4.96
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
            unpriced_tokens: 0
          group: null
          overlap:
            steps: 0
            time_ms: 0
            tokens: 0
            cost_usd: 0.0
            unpriced_tokens: 0
          cause:
            tool: open_page
            failure: null
            example: '{"url":"https://journal.example/survey"}'
          held_out: null
          hold_out: null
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
          policy_digest: ee5c323b4982fd5e
          schema_version: 1
          message: 'The last 5 calls go round a cycle of 2 with the same results, most recently `web_search {"query":"tidal
            power output raw data"}`. Ways forward: try a different approach, finish if the task is really done,
            or give up and say why.'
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
            unpriced_tokens: 0
          group: null
          overlap:
            steps: 0
            time_ms: 0
            tokens: 0
            cost_usd: 0.0
            unpriced_tokens: 0
          cause:
            tool: web_search
            failure: null
            example: '{"query":"tidal power output raw data"}'
          held_out: null
          hold_out: null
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
          message: 'checklist_score: should be less than or equal to 1'
          excerpt: '{"type": "iteration", "session_id": "run-42", "iteration": 3, "checklist_score": 80}'
          schema_version: 1
    status:
      name: status
      payload:
        $ref: '#/components/schemas/Status'
      examples:
      - payload:
          session_id: run-42
          phase: halted
          run: 1
          events: 2
          agent: null
          labels: {}
          mode: advise
          severity: null
          patterns: []
          summary: null
          episodes: []
          level: 0
          spent:
            steps: 1
            time_ms: 0
            tokens: 0
            cost_usd: 0.0
            unpriced_tokens: 0
          wasted:
            steps: 0
            time_ms: 0
            tokens: 0
            cost_usd: 0.0
            unpriced_tokens: 0
          halted: true
          held: false
          waiting: []
          steps_after_halt: 0
          time: null
          parent_session_id: null
          groups: []
          group: null
          verdict:
            session_id: run-42
            event_id: e2
            mode: advise
            action: halt
            level: 0
            should_stop: true
            halted: true
            warning: An operator has halted this session.
            suggestion: null
            patterns: []
            recommendation:
              action: halt
              rationale: No further work is wanted until an operator answers.
              constraints: []
              options:
              - continue
              - accept
              - skip
              - halt
            advice:
            - type: advice
              signal_id: a067ce239d50662376cdaebce0bf2222
              session_id: run-42
              event_id: e2
              agent: null
              labels: {}
              time: null
              mode: advise
              policy_digest: ee5c323b4982fd5e
              schema_version: 1
              message: An operator has halted this session. No further work is wanted until an operator says to
                continue.
              reason: operator
              action: halt
              options: []
              details:
                command: halt
                halted: true
                held: false
                spoken: false
                by: on-call
                commitment_level: 0
                constraints: []
          refusal: null
          answers:
          - type: advice
            signal_id: a067ce239d50662376cdaebce0bf2222
            session_id: run-42
            event_id: e2
            agent: null
            labels: {}
            time: null
            mode: advise
            policy_digest: ee5c323b4982fd5e
            schema_version: 1
            message: An operator has halted this session. No further work is wanted until an operator says to continue.
            reason: operator
            action: halt
            options: []
            details:
              command: halt
              halted: true
              held: false
              spoken: false
              by: on-call
              commitment_level: 0
              constraints: []
    heartbeat:
      name: heartbeat
      payload:
        $ref: '#/components/schemas/Heartbeat'
      examples:
      - payload:
          delay_seconds: 0.0
          complete_from: null
          quiet: []
          policy_revision: 0
          policy_problem: null
    policy_change:
      name: policy_change
      payload:
        $ref: '#/components/schemas/PolicyChange'
      examples:
      - payload:
          action: apply
          by: on-call
          time: '2026-03-02T09:00:00Z'
          note: null
          settings:
            mode: enforce
          digest: 8c4d62893148adda
          restores: null
          mute: null
  schemas:
    Control:
      description: An operator's answer, or a command for an exploration or a pipeline.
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
        group_id:
          anyOf:
          - maxLength: 512
            minLength: 1
            type: string
          - type: 'null'
          default: null
          description: Shared by sessions that work together, as in one channel. The first one given stays.
        parent_session_id:
          anyOf:
          - maxLength: 512
            minLength: 1
            type: string
          - type: 'null'
          default: null
          description: The session that started this one. The label `parent` says the same. The first one given
            stays.
        task_id:
          anyOf:
          - maxLength: 512
            minLength: 1
            type: string
          - type: 'null'
          default: null
          description: Shared by an agent's runs of one task, so not new for each try. The first one given stays.
        retry_key:
          anyOf:
          - maxItems: 2
            minItems: 2
            prefixItems:
            - maxLength: 32
              type: string
            - maximum: 1000000000000
              minimum: 0
              type: integer
            type: array
          - type: 'null'
          default: null
          description: A name for the session's part of a batch, and this event's place in it. A place counts once.
        command:
          enum:
          - continue
          - accept
          - skip
          - halt
          - deeper
          - broader
          - keep_going
          - new_angle
          - summarise
          - enough
          - accept_plan
          - add_checkpoint
          - remove_checkpoint
          - all_checkpoints
          - full_auto
          - approve
          - add
          - add_other
          - keep_plan
          - false_alarm
          type: string
        stage:
          anyOf:
          - maxLength: 64
            minLength: 1
            type: string
          - type: 'null'
          default: null
        by:
          anyOf:
          - maxLength: 256
            type: string
          - type: 'null'
          default: null
        note:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          description: Why, for the record. The first 1,000 characters are kept.
        episode_id:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          description: Of `false_alarm`. Left out, it is the open episodes, or else the session's latest alert.
        if_running:
          anyOf:
          - type: boolean
          - type: 'null'
          default: null
          description: Do nothing if the session is unknown or has ended. Otherwise the command starts a run.
      required:
      - type
      - session_id
      - command
      title: Control
      type: object
    Exploration:
      description: One step of open-ended thinking.
      properties:
        type:
          const: exploration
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
        group_id:
          anyOf:
          - maxLength: 512
            minLength: 1
            type: string
          - type: 'null'
          default: null
          description: Shared by sessions that work together, as in one channel. The first one given stays.
        parent_session_id:
          anyOf:
          - maxLength: 512
            minLength: 1
            type: string
          - type: 'null'
          default: null
          description: The session that started this one. The label `parent` says the same. The first one given
            stays.
        task_id:
          anyOf:
          - maxLength: 512
            minLength: 1
            type: string
          - type: 'null'
          default: null
          description: Shared by an agent's runs of one task, so not new for each try. The first one given stays.
        retry_key:
          anyOf:
          - maxItems: 2
            minItems: 2
            prefixItems:
            - maxLength: 32
              type: string
            - maximum: 1000000000000
              minimum: 0
              type: integer
            type: array
          - type: 'null'
          default: null
          description: A name for the session's part of a batch, and this event's place in it. A place counts once.
        mode:
          enum:
          - association
          - prospection
          - wandering
          - integration
          type: string
        node:
          anyOf:
          - type: string
          - type: 'null'
          default: null
        depth:
          anyOf:
          - maximum: 1000000000000
            minimum: 0
            type: integer
          - type: 'null'
          default: null
        breadth:
          anyOf:
          - maximum: 1000000000000
            minimum: 0
            type: integer
          - type: 'null'
          default: null
        concepts:
          anyOf:
          - items:
              type: string
            maxItems: 1000
            type: array
          - type: 'null'
          default: null
        text:
          anyOf:
          - type: string
          - type: 'null'
          default: null
        claims:
          anyOf:
          - additionalProperties:
              anyOf:
              - type: boolean
              - type: 'null'
            maxProperties: 1000
            type: object
          - type: 'null'
          default: null
          description: Statement to true or false.
        insight:
          anyOf:
          - type: string
          - type: 'null'
          default: null
        goal_met:
          anyOf:
          - type: boolean
          - type: 'null'
          default: null
        unexplored:
          anyOf:
          - items:
              type: string
            maxItems: 1000
            type: array
          - type: 'null'
          default: null
        questions:
          anyOf:
          - items:
              type: string
            maxItems: 1000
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
          description: This step's, not a running total.
      required:
      - type
      - session_id
      - mode
      title: Exploration
      type: object
    Iteration:
      description: One round of an agent's outer loop.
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
        group_id:
          anyOf:
          - maxLength: 512
            minLength: 1
            type: string
          - type: 'null'
          default: null
          description: Shared by sessions that work together, as in one channel. The first one given stays.
        parent_session_id:
          anyOf:
          - maxLength: 512
            minLength: 1
            type: string
          - type: 'null'
          default: null
          description: The session that started this one. The label `parent` says the same. The first one given
            stays.
        task_id:
          anyOf:
          - maxLength: 512
            minLength: 1
            type: string
          - type: 'null'
          default: null
          description: Shared by an agent's runs of one task, so not new for each try. The first one given stays.
        retry_key:
          anyOf:
          - maxItems: 2
            minItems: 2
            prefixItems:
            - maxLength: 32
              type: string
            - maximum: 1000000000000
              minimum: 0
              type: integer
            type: array
          - type: 'null'
          default: null
          description: A name for the session's part of a batch, and this event's place in it. A place counts once.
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
        group_id:
          anyOf:
          - maxLength: 512
            minLength: 1
            type: string
          - type: 'null'
          default: null
          description: Shared by sessions that work together, as in one channel. The first one given stays.
        parent_session_id:
          anyOf:
          - maxLength: 512
            minLength: 1
            type: string
          - type: 'null'
          default: null
          description: The session that started this one. The label `parent` says the same. The first one given
            stays.
        task_id:
          anyOf:
          - maxLength: 512
            minLength: 1
            type: string
          - type: 'null'
          default: null
          description: Shared by an agent's runs of one task, so not new for each try. The first one given stays.
        retry_key:
          anyOf:
          - maxItems: 2
            minItems: 2
            prefixItems:
            - maxLength: 32
              type: string
            - maximum: 1000000000000
              minimum: 0
              type: integer
            type: array
          - type: 'null'
          default: null
          description: A name for the session's part of a batch, and this event's place in it. A place counts once.
        model:
          anyOf:
          - maxLength: 256
            type: string
          - type: 'null'
          default: null
          description: As the provider names it. It stays with the session.
        input_tokens:
          anyOf:
          - maximum: 1000000000000
            minimum: 0
            type: integer
          - type: 'null'
          default: null
          description: All of them, those read from and written to the cache too.
        output_tokens:
          anyOf:
          - maximum: 1000000000000
            minimum: 0
            type: integer
          - type: 'null'
          default: null
          description: With any reasoning.
        cached_tokens:
          anyOf:
          - maximum: 1000000000000
            minimum: 0
            type: integer
          - type: 'null'
          default: null
          description: Of the input tokens, those read from the provider's cache.
        cache_write_tokens:
          anyOf:
          - maximum: 1000000000000
            minimum: 0
            type: integer
          - type: 'null'
          default: null
          description: Of the input tokens, those written to it.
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
          description: Empty for a turn in which the agent made no call and said nothing.
        compaction:
          anyOf:
          - type: boolean
          - type: 'null'
          default: null
          description: The agent's context was just compacted; `text` is the summary, if known. Send it as `system`.
        sender:
          anyOf:
          - maxLength: 256
            type: string
          - type: 'null'
          default: null
          description: 'Of the role `agent`: the other''s session id, or its `agent`.'
        recipient:
          anyOf:
          - maxLength: 256
            type: string
          - type: 'null'
          default: null
          description: The same for the agent's own message to another agent.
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
    Planning:
      description: One step of planning.
      properties:
        type:
          const: planning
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
        group_id:
          anyOf:
          - maxLength: 512
            minLength: 1
            type: string
          - type: 'null'
          default: null
          description: Shared by sessions that work together, as in one channel. The first one given stays.
        parent_session_id:
          anyOf:
          - maxLength: 512
            minLength: 1
            type: string
          - type: 'null'
          default: null
          description: The session that started this one. The label `parent` says the same. The first one given
            stays.
        task_id:
          anyOf:
          - maxLength: 512
            minLength: 1
            type: string
          - type: 'null'
          default: null
          description: Shared by an agent's runs of one task, so not new for each try. The first one given stays.
        retry_key:
          anyOf:
          - maxItems: 2
            minItems: 2
            prefixItems:
            - maxLength: 32
              type: string
            - maximum: 1000000000000
              minimum: 0
              type: integer
            type: array
          - type: 'null'
          default: null
          description: A name for the session's part of a batch, and this event's place in it. A place counts once.
        activity:
          enum:
          - revision
          - regeneration
          - phase_change
          - research_spawn
          - question
          - status
          type: string
        section:
          anyOf:
          - maxLength: 256
            type: string
          - type: 'null'
          default: null
        phase:
          anyOf:
          - maxLength: 256
            type: string
          - type: 'null'
          default: null
          description: It stays in force. In a `phase_change` it is the new one.
        content:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          description: The section's text after a revision.
        requirements:
          anyOf:
          - maximum: 1000000000000
            minimum: 0
            type: integer
          - type: 'null'
          default: null
        facts:
          anyOf:
          - additionalProperties:
              anyOf:
              - type: boolean
              - type: 'null'
            maxProperties: 1000
            type: object
          - type: 'null'
          default: null
          description: Facts add up within a phase.
      required:
      - type
      - session_id
      - activity
      title: Planning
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
        group_id:
          anyOf:
          - maxLength: 512
            minLength: 1
            type: string
          - type: 'null'
          default: null
          description: Shared by sessions that work together, as in one channel. The first one given stays.
        parent_session_id:
          anyOf:
          - maxLength: 512
            minLength: 1
            type: string
          - type: 'null'
          default: null
          description: The session that started this one. The label `parent` says the same. The first one given
            stays.
        task_id:
          anyOf:
          - maxLength: 512
            minLength: 1
            type: string
          - type: 'null'
          default: null
          description: Shared by an agent's runs of one task, so not new for each try. The first one given stays.
        retry_key:
          anyOf:
          - maxItems: 2
            minItems: 2
            prefixItems:
            - maxLength: 32
              type: string
            - maximum: 1000000000000
              minimum: 0
              type: integer
            type: array
          - type: 'null'
          default: null
          description: A name for the session's part of a batch, and this event's place in it. A place counts once.
        outcome:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          description: Such as `success` or `failed`.
        expired:
          anyOf:
          - type: boolean
          - type: 'null'
          default: null
          description: Set by `export` on an end that stands for an expiry, after which runs count from 1 again.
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
        group_id:
          anyOf:
          - maxLength: 512
            minLength: 1
            type: string
          - type: 'null'
          default: null
          description: Shared by sessions that work together, as in one channel. The first one given stays.
        parent_session_id:
          anyOf:
          - maxLength: 512
            minLength: 1
            type: string
          - type: 'null'
          default: null
          description: The session that started this one. The label `parent` says the same. The first one given
            stays.
        task_id:
          anyOf:
          - maxLength: 512
            minLength: 1
            type: string
          - type: 'null'
          default: null
          description: Shared by an agent's runs of one task, so not new for each try. The first one given stays.
        retry_key:
          anyOf:
          - maxItems: 2
            minItems: 2
            prefixItems:
            - maxLength: 32
              type: string
            - maximum: 1000000000000
              minimum: 0
              type: integer
            type: array
          - type: 'null'
          default: null
          description: A name for the session's part of a batch, and this event's place in it. A place counts once.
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
        preset:
          anyOf:
          - enum:
            - shallow
            - standard
            - deep
            - ultrathink
            type: string
          - type: 'null'
          default: null
          description: How far to explore. Left out, it is read from `task`.
        pipeline:
          anyOf:
          - maxLength: 256
            type: string
          - type: 'null'
          default: null
          description: The policy's pipeline to oversee the session by.
        scope:
          anyOf:
          - additionalProperties:
              anyOf:
              - type: boolean
              - type: number
              - type: string
              - type: 'null'
            maxProperties: 64
            type: object
          - type: 'null'
          default: null
          description: The size of the task, in the pipeline's terms.
        flags:
          anyOf:
          - items:
              maxLength: 256
              type: string
            maxItems: 32
            type: array
          - type: 'null'
          default: null
        returning_user:
          anyOf:
          - type: boolean
          - type: 'null'
          default: null
      required:
      - type
      - session_id
      title: SessionStart
      type: object
    Stage:
      description: A stage of the session's pipeline starts or completes.
      properties:
        type:
          const: stage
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
        group_id:
          anyOf:
          - maxLength: 512
            minLength: 1
            type: string
          - type: 'null'
          default: null
          description: Shared by sessions that work together, as in one channel. The first one given stays.
        parent_session_id:
          anyOf:
          - maxLength: 512
            minLength: 1
            type: string
          - type: 'null'
          default: null
          description: The session that started this one. The label `parent` says the same. The first one given
            stays.
        task_id:
          anyOf:
          - maxLength: 512
            minLength: 1
            type: string
          - type: 'null'
          default: null
          description: Shared by an agent's runs of one task, so not new for each try. The first one given stays.
        retry_key:
          anyOf:
          - maxItems: 2
            minItems: 2
            prefixItems:
            - maxLength: 32
              type: string
            - maximum: 1000000000000
              minimum: 0
              type: integer
            type: array
          - type: 'null'
          default: null
          description: A name for the session's part of a batch, and this event's place in it. A place counts once.
        stage:
          maxLength: 64
          minLength: 1
          type: string
        status:
          enum:
          - started
          - completed
          type: string
        duration_ms:
          anyOf:
          - maximum: 1000000000000.0
            minimum: 0
            type: number
          - type: 'null'
          default: null
        estimate_ms:
          anyOf:
          - maximum: 1000000000000.0
            minimum: 0
            type: number
          - type: 'null'
          default: null
        measures:
          anyOf:
          - additionalProperties:
              anyOf:
              - type: number
              - type: boolean
              - type: 'null'
            maxProperties: 1000
            type: object
          - type: 'null'
          default: null
      required:
      - type
      - session_id
      - stage
      - status
      title: Stage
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
        group_id:
          anyOf:
          - maxLength: 512
            minLength: 1
            type: string
          - type: 'null'
          default: null
          description: Shared by sessions that work together, as in one channel. The first one given stays.
        parent_session_id:
          anyOf:
          - maxLength: 512
            minLength: 1
            type: string
          - type: 'null'
          default: null
          description: The session that started this one. The label `parent` says the same. The first one given
            stays.
        task_id:
          anyOf:
          - maxLength: 512
            minLength: 1
            type: string
          - type: 'null'
          default: null
          description: Shared by an agent's runs of one task, so not new for each try. The first one given stays.
        retry_key:
          anyOf:
          - maxItems: 2
            minItems: 2
            prefixItems:
            - maxLength: 32
              type: string
            - maximum: 1000000000000
              minimum: 0
              type: integer
            type: array
          - type: 'null'
          default: null
          description: A name for the session's part of a batch, and this event's place in it. A place counts once.
        model:
          anyOf:
          - maxLength: 256
            type: string
          - type: 'null'
          default: null
          description: As the provider names it. It stays with the session.
        input_tokens:
          anyOf:
          - maximum: 1000000000000
            minimum: 0
            type: integer
          - type: 'null'
          default: null
          description: All of them, those read from and written to the cache too.
        output_tokens:
          anyOf:
          - maximum: 1000000000000
            minimum: 0
            type: integer
          - type: 'null'
          default: null
          description: With any reasoning.
        cached_tokens:
          anyOf:
          - maximum: 1000000000000
            minimum: 0
            type: integer
          - type: 'null'
          default: null
          description: Of the input tokens, those read from the provider's cache.
        cache_write_tokens:
          anyOf:
          - maximum: 1000000000000
            minimum: 0
            type: integer
          - type: 'null'
          default: null
          description: Of the input tokens, those written to it.
        tool:
          description: A name of over 256 characters is shortened to its two ends and a digest.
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
        signs:
          anyOf:
          - additionalProperties:
              maximum: 1
              minimum: 0
              type: number
            maxProperties: 64
            propertyNames:
              maxLength: 256
            type: object
          - type: 'null'
          default: null
          description: The signs of stagnation that the sender measured on content that it keeps to itself.
        batch_id:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          description: Shared by calls that were issued together.
        stopped:
          anyOf:
          - type: boolean
          - type: 'null'
          default: null
          description: It was denied because the verdict said to stop. It counts as waste, and that verdict stands.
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
          default: advice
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
          description: Shared by the alerts of one loop and by its `spiral_cleared`. Null for an alert that stands
            alone.
        step:
          description: The number of the tool call or iteration; if it stands alone, of the event; of a group's
            finding.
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
        group:
          anyOf:
          - $ref: '#/components/schemas/GroupSummary'
          - type: 'null'
          default: null
          description: If the alert is about a group. `session_id` is then the member that opened the episode.
        overlap:
          $ref: '#/components/schemas/Wasted'
          default:
            steps: 0
            time_ms: 0
            tokens: 0
            cost_usd: 0.0
            unpriced_tokens: 0
          description: The part of `wasted` that other episodes count too. Take it off before adding episodes up.
        cause:
          anyOf:
          - $ref: '#/components/schemas/Cause'
          - type: 'null'
          default: null
          description: Null if the alert is not about tool calls.
        held_out:
          anyOf:
          - type: boolean
          - type: 'null'
          default: null
          description: Whether the session is in its agent's hold-out. Null if the agent has none.
        hold_out:
          anyOf:
          - type: number
          - type: 'null'
          default: null
          description: The share of the agent's sessions that were being held out.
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
      - group
      - overlap
      - cause
      - held_out
      - hold_out
      title: Alert
      type: object
    Cause:
      description: What an episode turns on. Episodes with the same tool and failure have one cause, in any session.
      properties:
        tool:
          type: string
        failure:
          anyOf:
          - type: string
          - type: 'null'
          description: A digest of the complaint, less its names, paths and numbers. Null if the calls did not fail.
        example:
          anyOf:
          - type: string
          - type: 'null'
          description: That complaint or, if nothing failed, the call's arguments. Null with excerpts turned off.
      required:
      - tool
      - failure
      - example
      title: Cause
      type: object
    CheckPassed:
      description: An iteration showed no pattern.
      properties:
        type:
          const: spiral_check_passed
          default: spiral_check_passed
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
    CheckpointPlan:
      description: Where a person will be asked to approve. It is published again at each change.
      properties:
        type:
          const: checkpoint_plan
          default: checkpoint_plan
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
        pipeline:
          type: string
        tier:
          type: string
        confidence:
          description: From 0 to 1. It falls as the inputs to the tier are missing or disagree.
          type: number
        rationale:
          type: string
        checkpoints:
          items:
            type: string
          type: array
        gates:
          description: Stages whose check needs no person.
          items:
            type: string
          type: array
        options:
          items:
            type: string
          type: array
        history:
          items:
            $ref: '#/components/schemas/PlanChange'
          type: array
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
      - pipeline
      - tier
      - confidence
      - rationale
      - checkpoints
      - gates
      - options
      - history
      title: CheckpointPlan
      type: object
    CheckpointRequired:
      description: No later stage should start until a person approves.
      properties:
        type:
          const: checkpoint_required
          default: checkpoint_required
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
        stage:
          type: string
        purpose:
          type: string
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
      - stage
      - purpose
      title: CheckpointRequired
      type: object
    Converge:
      description: An exploration should stop. This is its report; long lists keep their latest entries.
      properties:
        type:
          const: converge
          default: converge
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
        exploration_mode:
          type: string
        reason:
          type: string
        summary:
          type: string
        concepts:
          items:
            type: string
          type: array
        insights:
          items:
            type: string
          type: array
        path:
          description: The nodes visited, in order.
          items:
            type: string
          type: array
        unexplored:
          items:
            type: string
          type: array
        depths_not_reached:
          items:
            type: integer
          type: array
        questions:
          items:
            type: string
          type: array
        next_steps:
          items:
            type: string
          type: array
        log:
          items:
            $ref: '#/components/schemas/LogRow'
          type: array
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
      - exploration_mode
      - reason
      - summary
      - concepts
      - insights
      - path
      - unexplored
      - depths_not_reached
      - questions
      - next_steps
      - log
      title: Converge
      type: object
    GroupMember:
      properties:
        session_id:
          type: string
        agent:
          anyOf:
          - type: string
          - type: 'null'
        parent_session_id:
          anyOf:
          - type: string
          - type: 'null'
        running:
          type: boolean
        involved:
          description: The group's open episode names it.
          type: boolean
        spent:
          $ref: '#/components/schemas/Wasted'
          description: By its run, wasted or not, as far as it has reported.
        sends_to:
          description: The members that its recent messages went to.
          items:
            type: string
          type: array
      required:
      - session_id
      - agent
      - parent_session_id
      - running
      - involved
      - spent
      - sends_to
      title: GroupMember
      type: object
    GroupSummary:
      description: Sessions that are judged together.
      properties:
        address:
          description: It stands where a session's id would, to ask for the group's status or to command it.
          type: string
        kind:
          enum:
          - group
          - tree
          - task
          type: string
        name:
          description: The `group_id`; the root's session id; or the agent, a slash, and the `task_id` or a digest.
          type: string
        sessions:
          description: How many have joined it.
          type: integer
        members:
          description: At most 50. In a signal, those that are involved, and their parents.
          items:
            $ref: '#/components/schemas/GroupMember'
          type: array
      required:
      - address
      - kind
      - name
      - sessions
      - members
      title: GroupSummary
      type: object
    LogRow:
      description: One step of an exploration.
      properties:
        step:
          type: integer
        node:
          anyOf:
          - type: string
          - type: 'null'
        depth:
          anyOf:
          - type: integer
          - type: 'null'
        new_concepts:
          description: The first few.
          items:
            type: string
          type: array
        new_count:
          type: integer
        insights:
          description: So far.
          type: integer
      required:
      - step
      - node
      - depth
      - new_concepts
      - new_count
      - insights
      title: LogRow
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
    PlanChange:
      properties:
        what:
          type: string
        stage:
          anyOf:
          - type: string
          - type: 'null'
        when:
          anyOf:
          - format: date-time
            type: string
          - type: 'null'
        by:
          anyOf:
          - type: string
          - type: 'null'
      required:
      - what
      - stage
      - when
      - by
      title: PlanChange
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
          default: spiral_cleared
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
        silence:
          default: false
          description: The episode was a silence, and no loop.
          type: boolean
        group:
          anyOf:
          - $ref: '#/components/schemas/GroupSummary'
          - type: 'null'
          default: null
        overlap:
          $ref: '#/components/schemas/Wasted'
          default:
            steps: 0
            time_ms: 0
            tokens: 0
            cost_usd: 0.0
            unpriced_tokens: 0
          description: The part of `wasted` that other episodes count too. Take it off before adding episodes up.
        false_alarm:
          default: false
          description: An operator said so, and `wasted` was no waste. The `reason` is then `operator`.
          type: boolean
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
      - silence
      - group
      - overlap
      - false_alarm
      title: SpiralCleared
      type: object
    Wasted:
      description: What has been spent since the loop began.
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
          description: As far as it is known.
          type: number
        unpriced_tokens:
          default: 0
          description: Those of `tokens` whose cost is unknown, and so is not in `cost_usd`.
          type: integer
      required:
      - steps
      - time_ms
      - tokens
      - cost_usd
      - unpriced_tokens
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
          description: The start of the record with secrets masked. Null if it is binary, or the policy turns excerpts
            off.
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
    OpenEpisode:
      description: A loop that has not cleared. Its severity, patterns and summary are those of its latest alert.
      properties:
        episode_id:
          type: string
        severity:
          enum:
          - warning
          - critical
          type: string
        patterns:
          items:
            type: string
          type: array
        summary:
          anyOf:
          - type: string
          - type: 'null'
        wasted:
          $ref: '#/components/schemas/Wasted'
        overlap:
          $ref: '#/components/schemas/Wasted'
          default:
            steps: 0
            time_ms: 0
            tokens: 0
            cost_usd: 0.0
            unpriced_tokens: 0
          description: The part of `wasted` that other episodes count too.
      required:
      - episode_id
      - severity
      - patterns
      - summary
      - wasted
      - overlap
      title: OpenEpisode
      type: object
    SessionVerdict:
      description: What the agent is told after an event. The defaults say that all is well.
      properties:
        session_id:
          type: string
        event_id:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          description: The last event that this verdict covers. On Kafka it can be an earlier one than the last
            sent.
        mode:
          default: advise
          enum:
          - observe
          - advise
          - enforce
          type: string
        action:
          default: continue
          enum:
          - continue
          - constrain
          - escalate
          - force_complete
          - halt
          type: string
        level:
          default: 0
          description: The commitment level, from 0 (free) to 5 (take the work as it stands).
          type: integer
        should_stop:
          default: false
          description: Whether the agent's run should end here.
          type: boolean
        halted:
          default: false
          description: An operator's halt stands.
          type: boolean
        warning:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          description: What was seen, in words fit for the agent's prompt. Null when all is well.
        suggestion:
          anyOf:
          - type: string
          - type: 'null'
          default: null
        patterns:
          default: []
          items:
            $ref: '#/components/schemas/PatternMatch'
          type: array
        recommendation:
          anyOf:
          - $ref: '#/components/schemas/Recommendation'
          - type: 'null'
          default: null
        advice:
          default: []
          description: That event's signals of the advice topic.
          items:
            discriminator:
              mapping:
                advice: '#/components/schemas/Advice'
                checkpoint_plan: '#/components/schemas/CheckpointPlan'
                checkpoint_required: '#/components/schemas/CheckpointRequired'
                converge: '#/components/schemas/Converge'
                spiral_check_passed: '#/components/schemas/CheckPassed'
                spiral_cleared: '#/components/schemas/SpiralCleared'
                spiral_critical: '#/components/schemas/Alert'
                spiral_warning: '#/components/schemas/Alert'
              propertyName: type
            oneOf:
            - $ref: '#/components/schemas/Alert'
            - $ref: '#/components/schemas/SpiralCleared'
            - $ref: '#/components/schemas/CheckPassed'
            - $ref: '#/components/schemas/Advice'
            - $ref: '#/components/schemas/Converge'
            - $ref: '#/components/schemas/CheckpointPlan'
            - $ref: '#/components/schemas/CheckpointRequired'
          type: array
      required:
      - session_id
      - event_id
      - mode
      - action
      - level
      - should_stop
      - halted
      - warning
      - suggestion
      - patterns
      - recommendation
      - advice
      title: SessionVerdict
      type: object
    Status:
      description: All that is told of a session, to operators and to its agent.
      properties:
        session_id:
          type: string
        phase:
          description: Later releases may add phases.
          enum:
          - unknown
          - ended
          - halted
          - held
          - awaiting_approval
          - silent
          - looping
          - working
          type: string
        run:
          description: Which run of this id it is, from 1. The count starts again once the id has expired.
          type: integer
        events:
          description: How many events of this run have counted.
          type: integer
        agent:
          anyOf:
          - type: string
          - type: 'null'
        labels:
          additionalProperties:
            type: string
          type: object
        mode:
          enum:
          - observe
          - advise
          - enforce
          type: string
        severity:
          anyOf:
          - enum:
            - warning
            - critical
            type: string
          - type: 'null'
          description: The worst of its open episodes and its hold. Null if it has neither.
        patterns:
          items:
            type: string
          type: array
        summary:
          anyOf:
          - type: string
          - type: 'null'
          description: What the worst of them found.
        episodes:
          items:
            $ref: '#/components/schemas/OpenEpisode'
          type: array
        level:
          type: integer
        spent:
          $ref: '#/components/schemas/Wasted'
          description: By this run, wasted or not.
        wasted:
          $ref: '#/components/schemas/Wasted'
          description: By its open episodes, up to their latest looping step. What both cover counts once.
        halted:
          type: boolean
        held:
          description: It broke its pipeline's plan, and is told to stop until an operator answers.
          type: boolean
        waiting:
          description: The stages that wait on approval.
          items:
            type: string
          type: array
        steps_after_halt:
          description: Tool calls and iterations since the halt or hold that stands.
          type: integer
        time:
          anyOf:
          - format: date-time
            type: string
          - type: 'null'
          description: Of its latest event that had one.
        parent_session_id:
          anyOf:
          - type: string
          - type: 'null'
          default: null
        groups:
          default: []
          description: The addresses of the groups that it knows itself to be in. Only a root knows its tree.
          items:
            type: string
          type: array
        group:
          anyOf:
          - $ref: '#/components/schemas/GroupSummary'
          - type: 'null'
          default: null
          description: If this is the status of a group, whose address is then its `session_id`.
        verdict:
          $ref: '#/components/schemas/SessionVerdict'
        refusal:
          anyOf:
          - type: string
          - type: 'null'
          description: Why the latest event was refused, if it was a command that does not fit the session.
        answers:
          description: This run's latest operator commands, oldest first.
          items:
            $ref: '#/components/schemas/Advice'
          type: array
      required:
      - session_id
      - phase
      - run
      - events
      - agent
      - labels
      - mode
      - severity
      - patterns
      - summary
      - episodes
      - level
      - spent
      - wasted
      - halted
      - held
      - waiting
      - steps_after_halt
      - time
      - parent_session_id
      - groups
      - group
      - verdict
      - refusal
      - answers
      title: spiralwatch status
      type: object
    QuietSession:
      description: Its events come through `serve`, and none has come for too long. Unless no server was up.
      properties:
        session_id:
          type: string
        last_offset:
          type: integer
        patience_ms:
          description: A server that has been up for this long appends the `overdue` record.
          type: integer
        state_topic:
          type: string
      required:
      - session_id
      - last_offset
      - patience_ms
      - state_topic
      title: QuietSession
      type: object
    Heartbeat:
      description: A worker owns this partition.
      properties:
        delay_seconds:
          description: How long the oldest event that the worker has yet to judge has waited, at most.
          type: number
        complete_from:
          anyOf:
          - type: integer
          - type: 'null'
          default: null
          description: Every session of the partition has a status at or after this offset of it. Null until that
            is so.
        quiet:
          default: []
          items:
            $ref: '#/components/schemas/QuietSession'
          type: array
        policy_revision:
          default: 0
          description: Of the live policy that the partition is judged by.
          type: integer
        policy_problem:
          anyOf:
          - type: string
          - type: 'null'
          default: null
          description: Why the worker cannot follow the latest revision.
      required:
      - delay_seconds
      - complete_from
      - quiet
      - policy_revision
      - policy_problem
      title: spiralwatch heartbeat
      type: object
    Mute:
      properties:
        agent:
          anyOf:
          - maxLength: 500
            minLength: 1
            type: string
          - type: 'null'
          default: null
        labels:
          additionalProperties:
            maxLength: 512
            type: string
          default: {}
          maxProperties: 16
          propertyNames:
            maxLength: 64
          type: object
        pattern:
          anyOf:
          - pattern: ^[A-Z][A-Z0-9_]{0,63}$
            type: string
          - type: 'null'
          default: null
        tool:
          anyOf:
          - maxLength: 500
            minLength: 1
            type: string
          - type: 'null'
          default: null
        text:
          anyOf:
          - maxLength: 500
            minLength: 1
            type: string
          - type: 'null'
          default: null
          description: A part of the call's command or arguments, exactly as it is written there.
        id:
          maxLength: 256
          type: string
        by:
          maxLength: 256
          type: string
        reason:
          maxLength: 500
          minLength: 1
          type: string
        since:
          format: date-time
          type: string
        until:
          format: date-time
          type: string
      required:
      - agent
      - labels
      - pattern
      - tool
      - text
      - id
      - by
      - reason
      - since
      - until
      title: Mute
      type: object
    PolicyChange:
      properties:
        action:
          enum:
          - apply
          - rollback
          - mute
          - lift
          type: string
        by:
          maxLength: 256
          type: string
        time:
          format: date-time
          type: string
        note:
          anyOf:
          - type: string
          - type: 'null'
          default: null
        settings:
          anyOf:
          - additionalProperties: true
            type: object
          - type: 'null'
          default: null
          description: Of `apply` and `rollback`. Null goes back to the file that each process was started with.
        digest:
          anyOf:
          - maxLength: 256
            type: string
          - type: 'null'
          default: null
          description: Of those settings, as the signals will carry it.
        restores:
          anyOf:
          - type: integer
          - type: 'null'
          default: null
          description: 'Of `rollback`: the revision whose policy is in force again, or 0 for the files.'
        mute:
          anyOf:
          - $ref: '#/components/schemas/Mute'
          - type: 'null'
          default: null
          description: The one that is added or lifted.
      required:
      - action
      - by
      - time
      - note
      - settings
      - digest
      - restores
      - mute
      title: spiralwatch policy change
      type: object
