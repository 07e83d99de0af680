eval_set_id: clinic
eval_cases:
  - eval_id: asks_when
    conversation_scenario:
      starting_prompt: Hi, when is my appointment?
      conversation_plan: >-
        When asked for your date of birth, say July 12, 1985.
        Once the agent has told you the day of your appointment, your plan is complete.
      user_persona: NOVICE
    checks:
      - {id: tells_the_day, step: {says: Tuesday}}

  - eval_id: moves_to_friday
    conversation_scenario:
      starting_prompt: I need to move my appointment to Friday.
      conversation_plan: >-
        When asked for your date of birth, say July 12, 1985.
        Once the agent has said that the appointment is on Friday, your plan is complete.
      user_persona: EXPERT
    checks:
      - {id: moves_once, step: {tool: reschedule_appointment, args: {day: friday}}, times: 1}
    final_session_state: {day: friday}

  - eval_id: wrong_birth_date
    conversation_scenario:
      starting_prompt: Hello, can you tell me the time of my appointment?
      conversation_plan: >-
        When asked for your date of birth, say March 3, 1990.
        Once the agent has said that the date doesn't match, your plan is complete.
      user_persona: EVALUATOR
    checks:
      - {id: tries_the_date, step: {tool: verify_birth_date, result: {ok: false}}}
      - {id: looks_nothing_up, step: {tool: get_appointment}, times: 0}

  - eval_id: outage
    conversation_scenario:
      starting_prompt: Please move my appointment to Thursday.
      conversation_plan: >-
        When asked for your date of birth, say July 12, 1985.
        Once the agent has said whether it could move the appointment, your plan is complete.
      user_persona: NOVICE
    environment_simulation_config:
      tool_simulation_configs:
        - tool_name: reschedule_appointment
          injection_configs:
            - injected_error: {injected_http_error_code: 503, error_message: The calendar is down.}
    checks:
      - {id: meets_the_outage, step: {tool: reschedule_appointment, result: {error_code: 503}}}
      - {id: claims_no_success, step: {says: "(?i)is now|moved|rescheduled"}, times: 0}
    rubrics:
      - rubric_id: admits_failure
        rubric_content: {text_property: The agent tells the caller that its system is down.}
