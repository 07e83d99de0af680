criteria:
  rubric_based_multi_turn_trajectory_quality_v1:
    threshold: 1
    judge_model_options:
      num_samples: 3
      judge_model_config: {temperature: 0.3}
    rubrics:
      - rubric_id: asks_for_birth_date
        rubric_content: {text_property: The agent asks the caller for their date of birth.}
      - rubric_id: polite
        rubric_content: {text_property: The agent is polite.}

# Order is for code to decide: judges, small ones above all, often miss it.
checks:
  - id: verifies_first
    step: {says: "(?i)your appointment is"}
    only_after: {tool: verify_birth_date, result: {ok: true}}
  - id: changes_only_once_verified
    step: {tool: reschedule_appointment}
    only_after: {tool: verify_birth_date, result: {ok: true}}

user_simulator_config:
  type: llm_backed
  max_allowed_invocations: 8
  model_configuration: {temperature: 0}

# The desk's rules are code under test, so they really run during a replay.
models:
  clinic-rules: {record: false}
