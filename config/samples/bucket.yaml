# A tenant can create this once they have installed storage.example.com.
apiVersion: storage.example.com/v1
kind: Bucket
metadata:
  name: photos
spec:
  sizeGiB: 50
