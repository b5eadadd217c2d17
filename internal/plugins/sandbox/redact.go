package sandbox

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
)

const (
	// fragment is the length from which a part of a secret is hidden, too.
	fragment = 6
	// maxError bounds an error's text, in bytes.
	maxError = 4096
	hidden   = "[hidden]"
)

// Redact hides secrets in a message, whole or in part, in either case, and in the encodings that
// templates and servers commonly give them. It also cuts the message short.
func Redact(message string, secrets []string) string {
	message = message[:min(len(message), 4*maxError)]
	folded, covered := lowerASCII(message), make([]bool, len(message))
	// The message is short and a secret may be long, so it is the message that is indexed.
	places := map[string][]int{}
	for length := 1; length <= fragment; length++ {
		for i := 0; i+length <= len(folded); i++ {
			places[folded[i:i+length]] = append(places[folded[i:i+length]], i)
		}
	}
	for _, secret := range secrets {
		for _, form := range forms(secret) {
			form, length := lowerASCII(form), min(len(form), fragment)
			for i := 0; length > 0 && i+length <= len(form); i++ {
				for _, place := range places[form[i:i+length]] {
					for offset := range length {
						covered[place+offset] = true
					}
				}
				delete(places, form[i:i+length])
			}
		}
	}

	var safe strings.Builder
	for i := 0; i < len(message) && safe.Len() < maxError; i++ {
		if !covered[i] {
			safe.WriteByte(message[i])
		} else if i == 0 || !covered[i-1] {
			safe.WriteString(hidden)
		}
	}
	return strings.ToValidUTF8(safe.String(), "")
}

func forms(secret string) []string {
	if secret == "" {
		return nil
	}
	data := []byte(secret)
	asJSON, _ := json.Marshal(secret)
	unquoted := func(text string) string { return text[1 : len(text)-1] }
	all := []string{
		secret, strings.ToUpper(secret), strings.ToLower(secret), unquoted(strconv.Quote(secret)), unquoted(string(asJSON)),
		url.QueryEscape(secret), hex.EncodeToString(data), unquoted(fmt.Sprintf("%d", data)),
	}
	// Within a longer text, base64 starts at any of three offsets.
	for offset := range 3 {
		if offset == 0 || len(data)-offset >= fragment {
			all = append(all, base64.RawStdEncoding.EncodeToString(data[offset:]))
		}
	}
	return all
}

// lowerASCII keeps every byte in its place.
func lowerASCII(text string) string {
	data := []byte(text)
	for i, c := range data {
		if 'A' <= c && c <= 'Z' {
			data[i] += 'a' - 'A'
		}
	}
	return string(data)
}

// texts returns the strings among values.
func texts(value any) sets.Set[string] {
	found := sets.New[string]()
	var walk func(any)
	walk = func(value any) {
		switch value := value.(type) {
		case string:
			found.Insert(value)
		case []any:
			for _, item := range value {
				walk(item)
			}
		case map[string]any:
			for _, item := range value {
				walk(item)
			}
		}
	}
	walk(value)
	return found
}

// formerTexts returns the strings among values that are not current, but for those so short that any message has them.
func formerTexts(values map[string]any, current sets.Set[string]) (former []string) {
	for text := range texts(values).Difference(current) {
		if len(text) > 3 {
			former = append(former, text)
		}
	}
	return former
}
