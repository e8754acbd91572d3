apiVersion: v2
name: policies
version: 0.1.0
