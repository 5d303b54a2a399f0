name: empty
runtime: yaml
