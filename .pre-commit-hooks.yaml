- id: shapez3
  name: shapez3
  description: Prove tensor programs valid for every allowed size.
  entry: shapez3 check --changed
  language: python
  files: (?i)(^|/)specs/.*\.(ya?ml|json)$|\.shapez3\.(ya?ml|json)$|\.onnx(txt)?$
  require_serial: true
