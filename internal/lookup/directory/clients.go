package directory

import (
	"fmt"
	"strings"
	"unicode/utf8"

	lookup "github.com/souk-project/souk/apis/lookup/v1alpha1"
	"github.com/souk-project/souk/internal/kit/document"
)

// Password returns a client's, or why it has none that may be used.
func (d *Directory) Password(client *lookup.ClientConfig) (string, error) {
	password, field := client.Spec.Client.Password, "spec.client.password"
	if ref := client.Spec.Client.PasswordSecretRef; ref != nil {
		field = "spec.client.passwordSecretRef"
		value, err := d.secretValue(*ref, lookup.DefaultPasswordKey)
		if err != nil {
			return "", fmt.Errorf("%s: %w", field, err)
		}
		password = strings.TrimRight(string(document.Plain(value)), "\r\n")
	}
	if length := utf8.RuneCountInString(password); length < lookup.MinPassword || length > lookup.MaxPassword || !utf8.ValidString(password) {
		return "", fmt.Errorf("%s: the password must be text in UTF-8, of %d to %d characters", field, lookup.MinPassword, lookup.MaxPassword)
	}
	return password, nil
}
