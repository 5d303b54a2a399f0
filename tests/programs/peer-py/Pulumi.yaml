name: peer
runtime: python
