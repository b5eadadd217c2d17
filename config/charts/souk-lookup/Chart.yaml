apiVersion: v2
name: souk-lookup
description: The lookup service, for outside portals.
type: application
# "make dist" sets both. The second is the images' default tag.
version: 0.0.0
appVersion: devel
