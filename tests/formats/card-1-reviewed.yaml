mie_spec: 3
database: people
discovery:
  title: People
dismissed_findings:
- code: stray-space
  property: http://e.example/shelfmark
  class: none
  reason: As printed.
duplicate_decisions:
- pair:
  - http://e.example/berg
  - http://e.example/berg2
  verdict: same
made:
  version: 1
