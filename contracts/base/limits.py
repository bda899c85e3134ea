"""Size limits on requests and plans. Keep docs/api.md in step with these."""

BODY_BYTES = 48 * 1024 * 1024
JSON_DEPTH = 40
JSON_VALUES = 1_000_000
STEPS = 1_000
WAITING_PLANS = 2_000  # for each agent
REHEARSED_BYTES = 256 * 1024 * 1024  # of all the bodies that one plan would send
CLAUSES = 100  # in one correction or intent
CORRECTION = 2_000  # characters
APPROVED_TOGETHER = 100  # plans
ASSERTIONS = 20
EARLIER_PLANS = 20  # in `after`
REQUEST = 100_000  # characters in `asked`
