apiVersion: marketplace.platform-mesh.io/v1alpha1
kind: ProviderMetadata
metadata:
  name: complete
spec:
  displayName: Größte <Team> & "Söhne"
  description: |
    Two
    lines.
  tags: [one, two]
  data:
    nested: {list: [1, {deep: true}, null], "off": false, zero: 0, empty: "", none: [], large: 9007199254740993}
  contacts: [{displayName: On call, email: team@example.com, role: [Support]}]
  icon:
    light: {url: "https://example.com/light.svg", data: "data:,light"}
    dark: {url: "https://example.com/dark.svg", data: "data:,dark"}
  documentation: [{displayName: Manual, url: "https://example.com/manual"}]
  links: [{displayName: Blog, url: "https://example.com/blog"}]
  preferredSupportChannels: [{displayName: Chat, url: "https://example.com/chat"}]
  helpCenterData: [{displayName: Help, url: "https://example.com/help"}]
  detailViewExtensions: [{url: "https://example.com/details"}]
  category: Data
  type: Managed
  mainLink: {displayName: Home, url: "https://example.com"}
  serviceLevel: veryHigh24x7
  labels: [{title: New, color: "10", glyph: star}]
  verification: {label: Checked, hint: By the operator, icon: shield, status: positive}
