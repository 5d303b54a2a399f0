name: machines
runtime: nodejs
