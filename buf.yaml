version: v2
modules:
  - path: proto
lint:
  use:
    - STANDARD
breaking:
  use:
    - FILE
  ignore_only:
    # ProofRecord.report was a Pull, and is a BugReport with the same field numbers. buf can excuse only a whole file,
    # so a test in internal/core/prove holds this file's other fields to their released types.
    FIELD_SAME_TYPE:
      - proto/assay/v1/proof.proto
