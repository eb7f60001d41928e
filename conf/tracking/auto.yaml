mode: auto  # online for a logged-in user, else offline
project: ${oc.env:WANDB_PROJECT,biasnews}
entity: null
group: null  # a sweep names its own
tags: []
upload_samples: false  # samples hold prompts, which are the publishers' text
