"""The Hydra configs, installed as `biasnews.conf`."""
