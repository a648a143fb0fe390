<?xml version="1.0" encoding="UTF-8"?>
<fmiModelDescription fmiVersion="2.0" modelName="body" guid="{body}" description="A quarter of a truck's body">
  <CoSimulation modelIdentifier="body" canHandleVariableCommunicationStepSize="true" canGetAndSetFMUstate="true"
    canInterpolateInputs="true" maxOutputDerivativeOrder="1"/>
  <ModelVariables>
    <ScalarVariable name="z" valueReference="0" causality="output" initial="exact"><Real unit="m" start="0"/></ScalarVariable>
    <ScalarVariable name="v" valueReference="1" causality="output" initial="exact"><Real unit="m/s" start="0"/></ScalarVariable>
    <ScalarVariable name="axle_z" valueReference="2" causality="input"><Real unit="m" start="0"/></ScalarVariable>
    <ScalarVariable name="axle_v" valueReference="3" causality="input"><Real unit="m/s" start="0"/></ScalarVariable>
    <ScalarVariable name="lift" valueReference="4" causality="output"><Real unit="N" nominal="1000"/></ScalarVariable>
    <ScalarVariable name="mass" valueReference="5" causality="parameter" variability="fixed"><Real unit="kg" start="400"/></ScalarVariable>
    <ScalarVariable name="spring" valueReference="6" causality="parameter" variability="fixed"><Real unit="N/m" start="15000"/></ScalarVariable>
    <ScalarVariable name="damper" valueReference="7" causality="parameter" variability="fixed"><Real unit="N.s/m" start="1000"/></ScalarVariable>
  </ModelVariables>
  <ModelStructure>
    <Outputs>
      <Unknown index="1" dependencies=""/>
      <Unknown index="2" dependencies=""/>
      <Unknown index="5" dependencies="3 4"/>
    </Outputs>
  </ModelStructure>
</fmiModelDescription>
