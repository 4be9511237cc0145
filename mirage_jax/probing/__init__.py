"""Looking inside the network: taps, recordings, interventions and gradients."""
