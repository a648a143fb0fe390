<?xml version="1.0" encoding="UTF-8"?>
<fmiModelDescription fmiVersion="2.0" modelName="axle" guid="{axle}" description="A wheel on its tyre">
  <CoSimulation modelIdentifier="axle" canHandleVariableCommunicationStepSize="true" canGetAndSetFMUstate="true"
    canInterpolateInputs="true" maxOutputDerivativeOrder="1"/>
  <ModelVariables>
    <ScalarVariable name="z" valueReference="0" causality="output" initial="exact"><Real unit="m" start="0"/></ScalarVariable>
    <ScalarVariable name="v" valueReference="1" causality="output" initial="exact"><Real unit="m/s" start="0"/></ScalarVariable>
    <ScalarVariable name="load" valueReference="2" causality="input"><Real unit="N" start="0"/></ScalarVariable>
    <ScalarVariable name="road" valueReference="3" causality="input"><Real unit="m" start="0"/></ScalarVariable>
    <ScalarVariable name="mass" valueReference="4" causality="parameter" variability="fixed"><Real unit="kg" start="40"/></ScalarVariable>
    <ScalarVariable name="tyre" valueReference="5" causality="parameter" variability="fixed"><Real unit="N/m" start="150000"/></ScalarVariable>
  </ModelVariables>
  <ModelStructure>
    <Outputs>
      <Unknown index="1" dependencies=""/>
      <Unknown index="2" dependencies=""/>
    </Outputs>
  </ModelStructure>
</fmiModelDescription>
