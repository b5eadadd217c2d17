package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

const (
	// DefaultLoginConfig is the name of the LoginConfig for all organizations that have none of their own.
	DefaultLoginConfig = "default"
	// OrganizationPlaceholder stands for an organization's name, in an issuer's URL and in a client's ID.
	OrganizationPlaceholder = "{organization}"
)

// LoginConfig says where an organization's members sign in. It is named after the organization, or `default` for all others.
// Souk shows it to anyone, also before they sign in, so it must hold no secret. kcp must be set up to trust the issuer and the clients.
//
// +kubebuilder:object:root=true
// +kubebuilder:printcolumn:name="Issuer",type=string,JSONPath=`.spec.issuerURL`
// +kubebuilder:printcolumn:name="Client",type=string,JSONPath=`.spec.clientID`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:validation:XValidation:rule="self.metadata.name.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')",message="metadata.name must be an organization's name, such as acme, or default"
type LoginConfig struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec names the identity provider.
	Spec LoginConfigSpec `json:"spec"`
}

// LoginConfigSpec is what a client needs to sign a user in, and to reach kcp.
type LoginConfigSpec struct {
	// issuerURL is the URL of the OpenID issuer. In it and in the clients' IDs, `{organization}` stands for the organization's name.
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:XValidation:rule=`self.matches('^(https://[^/?#@ ]+|http://(localhost|127[.]0[.]0[.]1)(:[0-9]+)?)(/[^?# ]*)?$')`,message="must be of the form https://HOST; only loopback may have http"
	IssuerURL string `json:"issuerURL"`

	// clientID is the OpenID client of web portals.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	ClientID string `json:"clientID"`

	// cliClientID is the OpenID client of `souk login`. It must be a public client, which may redirect to loopback. It defaults to clientID.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	CLIClientID string `json:"cliClientID,omitempty"`

	// scopes are asked for besides openid. Without any, those are email, profile and groups, as far as the issuer lists them.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=256
	// +kubebuilder:validation:items:Pattern=`^[^\s,]+$`
	Scopes []string `json:"scopes,omitempty"`

	// server is kcp's URL as users reach it, without a path. It defaults to the one that Souk's own services use, with their certificate authority.
	// +optional
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:XValidation:rule=`self.matches('^https://[^/?#@ ]+$')`,message="must be of the form https://HOST, without a path"
	Server string `json:"server,omitempty"`

	// certificateAuthority has the certificates in PEM that verify server, unless the system's do.
	// +optional
	// +kubebuilder:validation:MaxLength=32768
	// +kubebuilder:validation:XValidation:rule=`self.contains('-----BEGIN CERTIFICATE-----') && !self.contains('PRIVATE KEY')`,message="must be certificates in PEM, and no key"
	CertificateAuthority string `json:"certificateAuthority,omitempty"`
}

// LoginConfigList is a list of LoginConfigs.
//
// +kubebuilder:object:root=true
type LoginConfigList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []LoginConfig `json:"items"`
}
