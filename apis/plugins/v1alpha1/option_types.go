package v1alpha1

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// OptionType is the type of an option's value.
//
// +kubebuilder:validation:Enum=string;secret;bool;int;list;map
type OptionType string

// The types of options. A secret is a string that must come from a Secret.
const (
	OptionString OptionType = "string"
	OptionSecret OptionType = "secret"
	OptionBool   OptionType = "bool"
	OptionInt    OptionType = "int"
	OptionList   OptionType = "list"
	OptionMap    OptionType = "map"
)

// OptionName is the path of one of a chart's values, with dots between its keys.
//
// +kubebuilder:validation:MaxLength=253
// +kubebuilder:validation:XValidation:rule="self.matches('^[-_a-zA-Z0-9]+([.][-_a-zA-Z0-9]+)*$')",message="must be keys of letters, digits, - and _, with dots between them; for an item such as a[0], name the whole list and give it the type list, and for a key with other characters, the whole map"
type OptionName string

// Option is one of a chart's values that an instance can set.
type Option struct {
	// name must not lie within another option, as a.b does within a.
	Name OptionName `json:"name"`

	// type is the type of the option's value. A secret is a string that must come from a Secret.
	Type OptionType `json:"type"`

	// description tells users what the option does.
	// +optional
	// +kubebuilder:validation:MaxLength=2048
	Description string `json:"description,omitempty"`

	// required refuses an instance that gives the option no value.
	// +optional
	Required bool `json:"required,omitempty"`

	// default is used if an instance gives no value. Without it, the chart's own stays. A secret can have none.
	// +optional
	Default *apiextensionsv1.JSON `json:"default,omitempty"`

	// regex, in RE2 syntax, must be found in the value, or in each value within a list or a map. Anchor it with ^ and $.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Regex string `json:"regex,omitempty"`

	// allowRawText lets an AdminPlugin's text have line breaks, other control characters and a template's opening braces. With those, a value could
	// write manifests of its own, so set it only if the chart quotes the value and never passes it to tpl. A Plugin's text may always have them.
	// +optional
	AllowRawText bool `json:"allowRawText,omitempty"`
}

// OptionValue sets one option. It has value or valueFrom. With neither, its value is null.
type OptionValue struct {
	// name is the name of the option to set.
	Name OptionName `json:"name"`

	// value must have the option's type. null removes the definition's default and the chart's, as in Helm.
	// +optional
	// +nullable
	Value *apiextensionsv1.JSON `json:"value,omitempty"`

	// valueFrom takes the value from a Secret. The option must have the type secret or string.
	// +optional
	ValueFrom *ValueSource `json:"valueFrom,omitempty"`
}

// ValueSource says where a value is.
type ValueSource struct {
	// secret names a Secret in this workspace, which must have the label plugins.platform-mesh.io/credentials=true.
	Secret SecretKeyReference `json:"secret"`
}

// SecretKeyReference names a value in a Secret.
type SecretKeyReference struct {
	// name is the Secret's name.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	Name string `json:"name"`

	// key is the key of the Secret's data that holds the value. If the value is one line, a line break at its end is dropped.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[-.\w]+$`
	Key string `json:"key"`

	// namespace defaults to "default" for an AdminPlugin. Any other kind can name only a Secret in its own namespace.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Namespace string `json:"namespace,omitempty"`
}
