"""The paper's own extractors: its greedy rule miner, and the CSCG."""
