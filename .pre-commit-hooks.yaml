- id: shapez3
  name: shapez3
  description: Prove tensor programs valid for every allowed size.
  entry: shapez3 check
  language: python
  files: (?i)(^|/)specs/.*\.ya?ml$|\.shapez3\.ya?ml$
  require_serial: true
