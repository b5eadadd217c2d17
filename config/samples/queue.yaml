# A tenant can create this once they have installed queues.example.com.
apiVersion: queues.example.com/v1
kind: Queue
metadata:
  name: orders
spec:
  retentionHours: 48
