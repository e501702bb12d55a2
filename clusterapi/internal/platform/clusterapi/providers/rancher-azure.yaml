name: Rancher on Azure
match: [AzureMachine.rke-machine.cattle.io]
cloud: Azure
source: rancher/rancher 59bd052e44
run: false
limits: By default Rancher deletes a Machine whose launch has failed before scaletx has counted the failure.
