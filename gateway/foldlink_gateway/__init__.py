"""The gateway: durable jobs that call the tiers.

To follow a job, read these in order:

1. `servicer` receives CreateJob, and `admission` reads the job's files and refuses what cannot run.
2. `submission` stores the job and queues its workflow, in one transaction.
3. `workflows.job` folds each chain (`workflows.chain`), assembles them, and stores the result.
4. `workflows.calls` makes each call to a tier a stage of the job, unless the cache has its result.
5. `scheduling.dispatch` finds a replica to answer the call.

`app` starts all of this, and `store` holds what outlasts the process.
"""
