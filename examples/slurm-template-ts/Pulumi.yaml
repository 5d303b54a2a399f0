name: slurm-template
description: A template for Spot GPU nodes, and one node made from it
runtime: nodejs
