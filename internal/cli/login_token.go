package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clientauthentication "k8s.io/client-go/pkg/apis/clientauthentication/v1"
	"k8s.io/client-go/tools/clientcmd"
)

func (o *loginOptions) newToken() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "token",
		Short: "Print your token for kubectl, which runs this from a kubeconfig",
		Long:  "This command renews the token if that is due, and has you sign in again if it cannot. With --forget, it signs you out.",
		Args:  cobra.NoArgs,
	}
	issuerURL, clientID := cmd.Flags().String("issuer-url", "", "The identity provider's URL. Without it, the flags are those in the kubeconfig's current context."), cmd.Flags().String("client-id", "", "The OpenID client's ID.")
	scopes := cmd.Flags().StringSlice("scopes", nil, "Scopes to ask for besides openid.")
	forget := cmd.Flags().Bool("forget", false, "Revoke the token that is kept, and delete it.")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		// kubectl passes this on. Without it, a person has run the command.
		asked := clientauthentication.ExecCredential{Spec: clientauthentication.ExecCredentialSpec{Cluster: &clientauthentication.Cluster{}, Interactive: true}}
		if *issuerURL == "" {
			asked.Spec.Cluster.CertificateAuthorityData = likeCurrentContext(cmd)
		}
		if *issuerURL == "" || *clientID == "" {
			return errors.New("the current context is not from `souk login`; switch to one that is, or pass --issuer-url and --client-id")
		}
		if err := json.Unmarshal([]byte(cmp.Or(os.Getenv("KUBERNETES_EXEC_INFO"), "{}")), &asked); err != nil {
			return fmt.Errorf("KUBERNETES_EXEC_INFO: %w", err)
		}
		account, err := o.account(cmd, *issuerURL, *clientID, *scopes, asked.Spec.Cluster.CertificateAuthorityData)
		if err != nil {
			return err
		}
		ctx, cancel := withTimeout(cmd.Context(), o.timeout)
		defer cancel()
		if *forget {
			return account.SignOut(ctx)
		}
		token, err := account.Token(ctx, asked.Spec.Interactive)
		if err != nil {
			return err
		}
		return json.NewEncoder(cmd.OutOrStdout()).Encode(clientauthentication.ExecCredential{
			TypeMeta: metav1.TypeMeta{APIVersion: clientauthentication.SchemeGroupVersion.String(), Kind: "ExecCredential"},
			Status:   &clientauthentication.ExecCredentialStatus{Token: token.Value, ExpirationTimestamp: &metav1.Time{Time: token.Expiry}},
		})
	}
	return cmd
}

// likeCurrentContext sets the flags with which kubectl would run the command, if it would, and returns kcp's CA.
func likeCurrentContext(cmd *cobra.Command) []byte {
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(clientcmd.NewDefaultClientConfigLoadingRules(), nil).ClientConfig()
	if err != nil || config.ExecProvider == nil || cmd.Flags().Parse(config.ExecProvider.Args) != nil {
		return nil
	}
	return config.CAData
}
