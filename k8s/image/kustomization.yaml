# The image of the members and of the jobs. Set newName to the one that you pushed.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
images:
  - name: witan
    newName: witan
    newTag: 0.1.0
