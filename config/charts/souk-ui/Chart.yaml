apiVersion: v2
name: souk-ui
description: Portal content, terminals, and the GraphQL gateway for a portal of your own.
type: application
# "make dist" sets both. The second is the images' default tag.
version: 0.0.0
appVersion: devel
