labels: [owner, cost-centre]
