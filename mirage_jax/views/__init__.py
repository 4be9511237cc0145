"""Text, HTML, graphs and plots. Views read results and compute nothing."""
