"""What stages run on: the store, processes, the Trainer and tracking."""
