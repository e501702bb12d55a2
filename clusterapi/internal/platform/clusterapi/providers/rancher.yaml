# A driver whose cloud is in clouds.yaml has a file of its own. With any other, a failed launch is an Error.
name: Rancher with another node driver
match: ["*.rke-machine.cattle.io"]
source: rancher/rancher 59bd052e44
run: false
limits: By default Rancher deletes a Machine whose launch has failed before scaletx has counted the failure.
