apiVersion: v2
name: trustyai
description: The sample module's workload, which only idles.
version: 0.1.0
