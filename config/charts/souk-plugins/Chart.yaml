apiVersion: v2
name: souk-plugins
description: The plugins module, which installs Helm charts for tenants.
type: application
# "make dist" sets both. The second is the images' default tag.
version: 0.0.0
appVersion: devel
