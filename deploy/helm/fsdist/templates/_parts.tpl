{{/* Short enough to leave room for "-scheduler" in a 63-character name. */}}
{{- define "fsdist.name" -}}
{{ .Release.Name | trunc 45 | trimSuffix "-" }}
{{- end }}

{{- define "fsdist.labels" -}}
app.kubernetes.io/name: fsdist
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "fsdist.address" -}}
tls://{{ include "fsdist.name" . }}-scheduler:8786
{{- end }}

{{- define "fsdist.tlsArguments" -}}
- --tls-ca-file=/run/secrets/tls/ca.crt
- --tls-cert=/run/secrets/tls/tls.crt
- --tls-key=/run/secrets/tls/tls.key
{{- end }}

{{/* What all pods share. It takes the root context, `size`, and whether the pod `readsScans`. */}}
{{- define "fsdist.pod" -}}
{{- $values := .root.Values -}}
automountServiceAccountToken: false
enableServiceLinks: false
{{- if and .readsScans $values.s3.serviceAccountName }}
serviceAccountName: {{ $values.s3.serviceAccountName | quote }}
{{- end }}
{{- with $values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
securityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  {{- /* No fsGroup: Kubernetes would give that group every file of the data volume. */}}
  {{- if and .readsScans $values.dataGroups }}
  supplementalGroups: {{ toJson $values.dataGroups }}
  {{- end }}
  seccompProfile: { type: RuntimeDefault }
volumes:
  - name: scratch
    emptyDir: { sizeLimit: {{ .size.scratch | quote }} }
  - name: tls
    secret:
      secretName: {{ $values.tls.secretName | quote }}
      defaultMode: 292 # 0444, as root owns it. The pod has no other user.
  - name: config
    configMap: { name: {{ include "fsdist.name" .root }}-cluster }
  {{- if and .readsScans $values.dataClaimName }}
  - name: data
    persistentVolumeClaim: { claimName: {{ $values.dataClaimName | quote }} }
  {{- end }}
{{- end }}

{{/* What all containers share. It takes the same as "fsdist.pod". */}}
{{- define "fsdist.container" -}}
{{- $values := .root.Values -}}
image: {{ printf "%s:%s" $values.image.repository ($values.image.tag | default .root.Chart.AppVersion) | quote }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }
resources:
  {{- $amounts := dict "cpu" (toString .size.cores) "memory" .size.memory "ephemeral-storage" .size.scratch }}
  requests: {{ toJson $amounts }}
  limits: {{ toJson $amounts }}
volumeMounts:
  - { name: scratch, mountPath: /tmp }
  - { name: tls, mountPath: /run/secrets/tls, readOnly: true }
  - { name: config, mountPath: /etc/fsdist, readOnly: true }
  {{- if and .readsScans $values.dataClaimName }}
  - { name: data, mountPath: /data }
  {{- end }}
env:
  - name: POD_IP
    valueFrom: { fieldRef: { fieldPath: status.podIP } }
  {{- if .readsScans }}
  - { name: AWS_DEFAULT_REGION, value: {{ $values.s3.region | quote }} }
  {{- with $values.s3.endpoint }}
  - { name: AWS_ENDPOINT_URL, value: {{ quote . }} }
  {{- end }}
{{- with $values.s3.secretName }}
envFrom:
  - secretRef: { name: {{ quote . }} }
{{- end }}
  {{- end }}
{{- end }}
