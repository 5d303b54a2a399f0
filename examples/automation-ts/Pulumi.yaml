name: jobs
runtime: nodejs
