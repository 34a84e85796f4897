# Witan's own manifests, with the box office in place of the server.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../k8s/base
  - service.yaml
patches:
  - path: statefulset.yaml
images:
  # Set newName to the image that you pushed.
  - name: box-office
    newName: box-office
    newTag: "1.0"
