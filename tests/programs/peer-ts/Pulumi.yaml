name: peer
runtime: nodejs
