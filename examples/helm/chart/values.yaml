labels: [owner]
