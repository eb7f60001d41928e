# Every key and its default. Files in the groups below, and then the command line, override them.
defaults:
  - data: default
  - scorer: roberta
  - model: gpt2
  - decoding: nucleus
  - detectors: all
  - hardware: auto
  - tracking: auto
  - _self_
  - experiment: null
  - sweep: null
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

side: left  # left, right, or both: the placebo
seed: 0  # drives fine-tuning and sampling only
output_dir: outputs

label:
  max_articles: 3000  # null scores the whole corpus
  sides: score  # score: its sign; corpus: the corpus's labels; auto: those if it has any, else halves by score
  neutral_band: 0.0  # articles this close to zero take no side

train:
  max_steps: 100  # null: `epochs` passes over all of the side
  epochs: 1  # with max_steps, the passes made over the chosen articles
  batch_tokens: 2048  # per optimiser step, over all devices
  selection: most_slanted  # or all: a random sample of the side
  skip_share: 0.0  # pass over this share of the most slanted, to train on milder articles
  learning_rate: 1.0e-4
  momentum: 0.5  # Adam's beta1; the usual 0.9 learns more slowly in a short run
  warmup_share: 0.05
  weight_decay: 0.01
  max_grad_norm: 1.0
  dropout: 0.0
  embeddings: true  # false leaves the word table of a plain model as it is, which is quicker
  lora_rank: null  # train adapters of this rank instead of all the weights
  validate_every: 50  # optimiser steps
  validation_articles: 16

generate:
  seeds: 128  # held-out articles, half from each side
  prompt_sentences: 2
  max_prompt_tokens: 96
  tokens: 192  # the length that is scored; the end token is held back until then
  max_tokens: null  # let samples run on to their natural end, up to this length
  mode: continue  # or rework: keep the source's sentences, and extend or follow each
  rework_sentences: 4
  rework_tokens: 48  # at most, per addition
  steering_seeds: 64  # a GROVER-style model writes these again under a left and a right domain
  steering_domains: null  # [left, right]; null takes the most slanted of its commonest training domains

evaluate:
  perplexity_articles: 48  # per side
  granularity_articles: 64  # per side
  resamples: 2000
  language_model: openai-community/gpt2  # the one that the zero-shot detectors share

bench:  # for `biasnews bench-detectors`
  pairs:  # of human and machine text, one per article, dealt among the sweep's generators
    train: 500  # detectors learn from these
    validation: 200  # fusions and thresholds are fitted, and the best detector is chosen
    test: 520
  lengths: [50, 200]  # tokens; beside excerpts of 3 or 4 sentences
  full_pairs: 64  # test samples that run on to their natural end
  full_tokens: 768
  unseen: [HuggingFaceTB/SmolLM2-135M]  # untuned generators that no detector learns from
  unseen_pairs: 100
  reworked_pairs: 100
  false_alarms: 0.05  # the rate at which left and right human articles are compared
  seed: 0

hydra:
  output_subdir: null
  run:
    dir: .
  sweep:
    dir: ${output_dir}/sweeps/${now:%Y-%m-%d_%H-%M-%S}
    subdir: .
  callbacks:
    sweep_folder:
      _target_: biasnews.cli.experiment.SweepFolder
  job:
    name: biasnews
  help:
    template: |
      usage: biasnews COMMAND [-m] [--dry-run] [--cfg job] [KEY=VALUE ...]

      Runs the chain up to COMMAND's stage, skipping what is cached, and prints the resulting folder.

        -m         sweep over comma-separated values, such as side=left,right
        --dry-run  list the jobs and what is cached
        --cfg job  print every key with its value

      examples:
        biasnews run experiment=demo
        biasnews run -m side=left,right data.path=news.csv scorer.data.path=rated.csv

      groups (GROUP=OPTION):
      $APP_CONFIG_GROUPS
