<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <!-- An ONNX file is a Protocol Buffers message with no signature, so only its name tells. -->
  <mime-type type="application/x-onnx">
    <comment>ONNX model</comment>
    <acronym>ONNX</acronym>
    <expanded-acronym>Open Neural Network Exchange</expanded-acronym>
    <glob pattern="*.onnx"/>
  </mime-type>
  <mime-type type="application/x-assay-workspace">
    <comment>Assay workspace</comment>
    <sub-class-of type="application/zip"/>
    <glob pattern="*.assay"/>
  </mime-type>
</mime-info>
