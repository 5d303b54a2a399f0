name: journey
runtime: nodejs
