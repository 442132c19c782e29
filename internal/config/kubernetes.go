package config

import "time"

// Kubernetes says where and how sandboxes run as Jobs.
type Kubernetes struct {
	Namespace  string `key:"namespace"  default:"assay-sandbox" doc:"The namespace of the sandboxes' Jobs."`
	Kubeconfig string `key:"kubeconfig" doc:"A kubeconfig file. Unset means what kubectl would use, else the pod's service account."`
	Network    string `key:"network"    default:"policy" oneof:"policy guard" doc:"What cuts the network: NetworkPolicies, or an init container with NET_ADMIN."`

	NodeSelector     map[string]string `key:"node_selector"      doc:"Labels that a sandbox's node must have."`
	Tolerations      []string          `key:"tolerations"        doc:"Taints that a sandbox tolerates, each as KEY[=VALUE][:EFFECT]."`
	ImagePullSecrets []string          `key:"image_pull_secrets" doc:"Secrets in the namespace with which nodes pull images."`
	CPURequest       float64           `key:"cpu_request"        default:"0.25" doc:"The processor cores that a sandbox, and each service, reserves."`

	Wait  time.Duration `key:"wait"  default:"3m" doc:"How long a sandbox waits for quota or a node before its job goes back to the queue."`
	Lease time.Duration `key:"lease" default:"2m" doc:"How long a sandbox outlives a worker that has died. At least 10s."`
}
