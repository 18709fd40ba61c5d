package controlplane

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/keyutil"
)

const (
	servingCert = "serving.crt"
	servingKey  = "serving.key"
	signingKey  = "service-account.key"
	tokens      = "tokens.csv"
)

func (cp *ControlPlane) writeCredentials(server string) error {
	certPEM, keyPEM, certErr := newServingCert()
	signingPEM, keyErr := keyutil.MakeEllipticPrivateKeyPEM()
	if err := errors.Join(certErr, keyErr); err != nil {
		return err
	}
	token := rand.Text()
	cp.Config = &rest.Config{
		Host:            server,
		BearerToken:     token,
		TLSClientConfig: rest.TLSClientConfig{CAData: certPEM},
		QPS:             -1,
		WarningHandler:  rest.NoWarnings{},
	}
	var clientErr, dynamicErr, metadataErr error
	cp.Client, clientErr = kubernetes.NewForConfig(cp.Config)
	cp.Dynamic, dynamicErr = dynamic.NewForConfig(cp.Config)
	cp.Metadata, metadataErr = metadata.NewForConfig(cp.Config)
	return errors.Join(clientErr, dynamicErr, metadataErr,
		os.WriteFile(cp.path(servingCert), certPEM, 0o600),
		os.WriteFile(cp.path(servingKey), keyPEM, 0o600),
		os.WriteFile(cp.path(signingKey), signingPEM, 0o600),
		os.WriteFile(cp.path(tokens), []byte(token+",admin,admin,system:masters\n"), 0o600),
		WriteKubeconfig(cp.Kubeconfig, cp.Config))
}

// ServiceAccountConfig acts as an existing ServiceAccount, with a token issued by the API server.
func (cp *ControlPlane) ServiceAccountConfig(ctx context.Context, namespace, name string) (*rest.Config, error) {
	request, err := cp.Client.CoreV1().ServiceAccounts(namespace).
		CreateToken(ctx, name, &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	if err != nil {
		return nil, fmt.Errorf("token for ServiceAccount %s/%s: %w", namespace, name, err)
	}
	config := rest.CopyConfig(cp.Config)
	config.BearerToken = request.Status.Token
	return config, nil
}

// WriteKubeconfig saves a configuration's server, CA and token.
func WriteKubeconfig(path string, config *rest.Config) error {
	const name = "local"
	return clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: config.Host, CertificateAuthorityData: config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: config.BearerToken}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}, path)
}
