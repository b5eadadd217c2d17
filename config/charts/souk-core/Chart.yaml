apiVersion: v2
name: souk-core
description: The marketplace for kcp platforms, without any UI.
type: application
# "make dist" sets both. The second is the images' default tag.
version: 0.0.0
appVersion: devel
