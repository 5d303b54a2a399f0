name: dependants
runtime: nodejs
